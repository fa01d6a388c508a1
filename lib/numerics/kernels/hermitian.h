/* LAPACK on a real symmetric or complex Hermitian matrix, in the terms of numbers.h. */
#ifndef KERNELS_HERMITIAN_H
#define KERNELS_HERMITIAN_H

#include <stdbool.h>
#include <stddef.h>

/* The doubles of `work`: at least (2n^2 + 4n) width + 2n, and no fewer for a larger n. */
size_t hermitian_work_length(size_t width, size_t n);

/* Replaces the matrix with its eigenvectors, as rows, and writes the ascending eigenvalues. False
 * if anything is not finite. */
bool hermitian_decompose(size_t width, size_t n, double *matrix, double *values, double *work);

/* Whether the matrix with this lower triangle is positive definite. Overwrites the triangle. */
bool hermitian_is_definite(size_t width, size_t n, double *matrix);

#endif
