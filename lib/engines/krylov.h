/* The engine for a trace-loss rule that issues a direction, and finds it by products with the sum.
 *
 * At each t, one Lanczos run on C from that t's Gaussian vector gives the comparator. The sum is
 * diagonalised only if the run does not converge within its budget. */
#ifndef ENGINES_KRYLOV_H
#define ENGINES_KRYLOV_H

#include "lib/core/learner.h"

extern const struct engine krylov_engine;

/* These are for a rule's `issue`, and write a unit vector to `issued`. */

/* Along exp(-rate C) g, for the Gaussian vector g of this t. */
void krylov_issue_decay(struct matlunch *learner, double rate);

/* The least eigenvector of a matrix whose lower triangle is packed by rows, found from the last
 * direction. It comes within `tolerance` of the least eigenvalue, or as near as one run gets. A
 * trace under 1 shrinks the tolerance in proportion. */
void krylov_issue_leader(struct matlunch *learner, const double *triangle, double tolerance);

#endif
