/* Exponential weights, capped at 1 and summing to the game's rank m: w_i = min(1, a exp(-eta c_i)).
 * With m = 1 the cap never binds. D = m ln(n/m) is the entropy that they start with. */
#ifndef LEARNERS_SOFTMIN_H
#define LEARNERS_SOFTMIN_H

#include "lib/learners/rules.h"

/* Writes the weights for the totals c = scale * eigenvalues, unless `weights` is NULL, and returns
 * their potential, the sum of w_i (c_i + ln(w_i n/m)/eta). eta may be infinite. Only with m = 1 may
 * the scale be negative, or `weights` be `eigenvalues`. */
double softmin(const struct matlunch *learner, const double *eigenvalues, double scale, double eta,
               double *weights);

/* D. */
double softmin_entropy(const struct matlunch *learner);

/* eta as the configuration sets it, or else D/Delta, with Delta the ledger's gap. */
double softmin_rate(const struct matlunch *learner);

/* The parts of a rule. `before` and `after` keep Delta: the total by which the trace loss has
 * exceeded the growth of the potential. The bound is 2 Delta if self-tuned, and otherwise the one
 * for losses in [0, 1]. */
void softmin_weights(const struct matlunch *learner, const double *eigenvalues, double *weights);
void softmin_before(const struct matlunch *learner, struct round *round, const double *eigenvalues);
void softmin_after(struct matlunch *learner, const struct round *round, const double *eigenvalues);
double softmin_bound(const struct matlunch *learner);

#endif
