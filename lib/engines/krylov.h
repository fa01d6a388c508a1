/* The engine for a trace-loss rule that issues a direction, and finds it by products with the sum.
 *
 * At each t, a Lanczos run on C gives the comparator. The sum is
 * diagonalised only if the run does not converge within its budget. */
#ifndef ENGINES_KRYLOV_H
#define ENGINES_KRYLOV_H

#include "lib/core/player.h"

extern const struct engine krylov_engine;

/* These are for a rule's `issue`, and write a unit vector to player_draw. */

/* Along exp(-rate C) g, for the Gaussian vector g of this t. */
void krylov_issue_decay(struct player *player, double rate);

/* The least eigenvector of a matrix whose lower triangle is packed by rows, found from the last
 * direction. It comes within `tolerance` of the least eigenvalue, or as near as one run gets. A
 * diagonal entry under 1 shrinks the tolerance in proportion. */
void krylov_issue_leader(struct player *player, const double *triangle, double tolerance);

#endif
