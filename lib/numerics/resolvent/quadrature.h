/* The logarithm as a short sum of poles:
 *
 *     ln x = offset - sum_j weights[j] / (x + nodes[j]),    low <= x <= high.
 */
#ifndef RESOLVENT_QUADRATURE_H
#define RESOLVENT_QUADRATURE_H

#include <stddef.h>

struct interval {
    double low, high; /* 0 < low <= high */
};

/* The nodes that bring the error down to about `error`. */
size_t quadrature_size(struct interval interval, double error);

/* Writes `size` positive nodes, ascending, and their weights. Returns the offset. */
double quadrature_build(struct interval interval, size_t size, double *nodes, double *weights);

#endif
