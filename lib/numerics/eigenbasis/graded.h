/* The eigensystem of a semidefinite matrix whose rows differ hugely in scale, as the scatter of a
 * byte count and a ratio does. Its entries fix its small eigenvalues well, but a symmetric solver
 * loses them in the round-off of the largest. */
#ifndef EIGENBASIS_GRADED_H
#define EIGENBASIS_GRADED_H

#include <stdbool.h>
#include <stddef.h>

/* A variance under this share of the largest has lost half its digits to a symmetric solver. */
#define GRADED_SHARE 1e-8

/* Whether a positive diagonal entry is under GRADED_SHARE of another. */
bool graded_applies(size_t n, const double *diagonal);

/* Takes the lower triangle, packed by rows, with `width` doubles in a number. Writes the ascending
 * eigenvalues, and the eigenvectors as rows. `scratch` holds (2n^2 + 4n) width + 2n doubles. False
 * if the matrix is not semidefinite, or LAPACK fails. */
bool graded_decompose(size_t width, size_t n, const double *triangle, double *values,
                      double *vectors, double *scratch);

#endif
