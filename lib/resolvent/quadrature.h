/* The logarithm as a short sum of poles:
 *
 *     ln x = offset - sum_j weights[j] / (x + nodes[j]),    low <= x <= high.
 *
 * With quadrature_size nodes the error is about 1e-9 or less, and each further node divides it by
 * at least 1.7. */
#ifndef RESOLVENT_QUADRATURE_H
#define RESOLVENT_QUADRATURE_H

#include <stddef.h>

struct interval {
    double low, high; /* 0 < low <= high */
};

size_t quadrature_size(struct interval interval);

/* Writes `size` positive nodes, ascending, and their weights. Returns the offset. */
double quadrature_build(struct interval interval, size_t size, double *nodes, double *weights);

#endif
