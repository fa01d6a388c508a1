/* A real symmetric matrix as Q T Q', with T tridiagonal and Q kept as Householder reflectors. */
#ifndef EIGENBASIS_REFLECTORS_H
#define EIGENBASIS_REFLECTORS_H

#include "lib/numerics/kernels/kernels.h"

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

/* As dsyevd, whose reduction is slower: ascending eigenvalues, and an eigenvector in each row. It
 * needs n > 40 and hermitian_work_length(1, n) doubles of memory, and leaves no reflectors. */
bool reflectors_decompose(const struct reflectors *reflectors, const double *packed, double *values,
                          double *vectors);

#endif
