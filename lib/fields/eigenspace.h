/* Vectors chosen or drawn from the eigenspaces of a diagonalised sum.
 *
 * The eigenvectors in the cache have arbitrary signs, and for a repeated eigenvalue an arbitrary
 * basis, and both change when a learner is loaded again. So none is ever returned as it is: each
 * answer is the projection onto an eigenspace of a vector that does not depend on the cache. */
#ifndef FIELDS_EIGENSPACE_H
#define FIELDS_EIGENSPACE_H

#include "lib/core/player.h"

/* Where the density's eigenvalue of this rank, 0 for the largest, stands among the sum's. */
size_t eigenspace_index(const struct player *player, size_t rank);

/* A unit vector u with E[uu*] the density. */
void eigenspace_draw_direction(struct player *player, double *u);

/* The same, and u is an eigenvector of the sum. In the classical space, an index. */
void eigenspace_draw_eigenvector(struct player *player, double *u);

/* Makes the components' eigenvalues accurate to their own size. */
void eigenspace_sharpen(struct player *player);

/* These write k rows, and need the learner's `frame`. */
void eigenspace_draw_subspace(struct player *player, double *rows);
void eigenspace_components(struct player *player, double *rows);

#endif
