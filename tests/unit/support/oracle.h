/* Plain answers about real symmetric and complex Hermitian n x n matrices, row-major. They share no
 * code with the library. */
#ifndef SUPPORT_ORACLE_H
#define SUPPORT_ORACLE_H

#include "lib/matlunch.h"

/* The doubles in a number. */
size_t oracle_width(enum matlunch_space space);

/* matrix <- keep matrix + scale xx*, which stays exactly Hermitian. */
void oracle_add_dyad(enum matlunch_space space, size_t n, double keep, double scale,
                     const double *x, double *matrix);

/* Ascending eigenvalues from dsyevd or zheevd. Unless NULL, row i of `vectors` is u_i. */
void oracle_eigen(enum matlunch_space space, size_t n, const double *matrix, double *values,
                  double *vectors);

/* matrix = sum of values[i] u_i u_i*, where row i of `vectors` is u_i. */
void oracle_compose(enum matlunch_space space, size_t n, const double *values,
                    const double *vectors, double *matrix);

/* x* matrix x. */
double oracle_quadratic(enum matlunch_space space, size_t n, const double *matrix, const double *x);

#endif
