/* Vectors chosen or drawn from the eigenspaces of a diagonalised sum.
 *
 * The eigenvectors in the cache have arbitrary signs, and for a repeated eigenvalue an arbitrary
 * basis, and both change when a learner is loaded again. So none is ever returned as it is: each
 * answer is the projection onto an eigenspace of a vector that does not depend on the cache. */
#ifndef FIELDS_EIGENSPACE_H
#define FIELDS_EIGENSPACE_H

#include "lib/core/learner.h"

/* Where the density's eigenvalue of this rank, 0 for the largest, stands among the sum's. */
size_t eigenspace_index(const struct matlunch *learner, size_t rank);

/* A unit vector u with E[uu*] the density. */
void eigenspace_draw_direction(struct matlunch *learner, double *u);

/* The same, and u is an eigenvector of the sum. In the classical space, an index. */
void eigenspace_draw_eigenvector(struct matlunch *learner, double *u);

/* Calls sum_sharpen if a component's eigenvalue is too small for the usual spectrum to resolve. */
bool eigenspace_sharpen(struct matlunch *learner);

/* These write k rows, and need the learner's `frame`. */
void eigenspace_draw_subspace(struct matlunch *learner, double *rows);
void eigenspace_components(struct matlunch *learner, double *rows);

#endif
