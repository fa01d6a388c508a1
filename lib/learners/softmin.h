/* Exponential weights, capped at 1 and summing to the game's rank m: w_i = min(1, a exp(-eta c_i)).
 * With m = 1 the cap never binds. D = m ln(n/m) is the entropy that they start with. */
#ifndef LEARNERS_SOFTMIN_H
#define LEARNERS_SOFTMIN_H

#include "lib/learners/rules.h"

/* Writes the weights for the totals c = scale * eigenvalues, unless `weights` is NULL, and returns
 * their potential, the sum of w_i (c_i + ln(w_i n/m)/eta). eta may be infinite. Only with m = 1 may
 * the scale be negative, or `weights` be `eigenvalues`. */
double softmin(const struct player *player, const double *eigenvalues, double scale, double eta,
               double *weights);

/* D. */
double softmin_entropy(const struct player *player);

/* eta as the configuration sets it, or else D/Delta, with Delta the ledger's gap, up to the rule's
 * limit. */
double softmin_rate(const struct player *player);

/* Hedge's rate for a tuned configuration, and its bound at a fixed rate for losses in [0, 1], with
 * `entropy` in place of D. */
double softmin_fixed_rate(const struct matlunch_config *config, double entropy);
double softmin_fixed_bound(const struct player *player, double entropy, double eta);

/* The parts of a rule. `before` and `after` keep Delta: the total by which the trace loss has
 * exceeded the growth of the potential. The bound is 2 Delta if self-tuned, and otherwise the one
 * for losses in [0, 1]. */
void softmin_weights(const struct player *player, const double *eigenvalues, double *weights);
void softmin_before(const struct player *player, struct round *round, const double *eigenvalues);
void softmin_after(struct player *player, const struct round *round, const double *eigenvalues);
double softmin_bound(const struct player *player);

#endif
