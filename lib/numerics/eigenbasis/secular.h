/* The eigensystem of D + zz', where D has distinct entries and z has no zeros.
 *
 * The eigenvalues are the roots of f(x) = 1 + sum of z_j^2 / (d_j - x): one in each gap between
 * poles, and one above the last. Eigenvector i has entries scale_i z_j / (d_j - root i). */
#ifndef EIGENBASIS_SECULAR_H
#define EIGENBASIS_SECULAR_H

#include "lib/numerics/eigenbasis/secular_problem.h"

size_t secular_scratch_bytes(size_t count);

/* Finds the roots and scales, and moves z by round-off so that the roots are exact for it, which
 * makes the eigenvectors orthogonal (Gu and Eisenstat). False if a root was not found. */
bool secular_solve(struct secular *problem, const struct workspace *work);

#endif
