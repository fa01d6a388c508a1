/* A real symmetric matrix as Q T Q', with T tridiagonal and Q kept as Householder reflectors. */
#ifndef SPECTRUM_REFLECTORS_H
#define SPECTRUM_REFLECTORS_H

#include <stddef.h>

/* Overwrites the lower triangle of an n x n matrix with the reflectors, and writes T's diagonal and
 * the n - 1 entries beside it. */
void reflectors_make(size_t n, double *matrix, double *diagonal, double *beside, double *scratch);

/* Each of `count` rows of n becomes Q' row, or Q row. */
void reflectors_forward(size_t n, const double *matrix, size_t count, double *rows);
void reflectors_backward(size_t n, const double *matrix, size_t count, double *rows);

#endif
