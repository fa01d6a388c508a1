/* A real symmetric matrix as Q T Q', with T tridiagonal and Q kept as Householder reflectors. */
#ifndef SPECTRUM_REFLECTORS_H
#define SPECTRUM_REFLECTORS_H

#include "lib/kernels/kernels.h"

struct reflectors {
    size_t n;
    const struct kernels *kernels;
    double *memory; /* reflectors_length(n) doubles, lent by the caller */
};

size_t reflectors_length(size_t n);

/* Reduces a lower triangle, packed by rows. Writes T's diagonal and the n - 1 entries beside it. */
void reflectors_make(const struct reflectors *reflectors, const double *packed, double *diagonal,
                     double *beside);

/* Each of `count` rows of n becomes Q' row, or Q row. */
void reflectors_forward(const struct reflectors *reflectors, size_t count, double *rows);
void reflectors_backward(const struct reflectors *reflectors, size_t count, double *rows);

#endif
