/* The eigensystem of a real semidefinite matrix whose rows differ hugely in scale, as the scatter
 * of a byte count and a ratio does. Its entries fix its small eigenvalues well, but a symmetric
 * solver loses them in the round-off of the largest. */
#ifndef SPECTRUM_GRADED_H
#define SPECTRUM_GRADED_H

#include "lib/spectrum/dense.h"

/* A variance under this share of the largest has lost half its digits to a symmetric solver. */
#define GRADED_SHARE 1e-8

/* Both take the lower triangle, packed by rows. */

/* Whether a positive diagonal entry is under GRADED_SHARE of another. */
bool graded_applies(size_t n, const double *triangle);

/* Fills `dense`, for a matrix to which that applies. False if LAPACK fails. */
bool graded_decompose(struct dense *dense, const double *triangle);

#endif
