/* Follow the perturbed leader, with Gumbel noise on each eigenvalue of C. That leader is
 * eigenvector i with exactly Hedge's probability w_i, so it is drawn from those weights. */
#include "lib/fields/eigenspace.h"
#include "lib/learners/softmin.h"

static void fpl_issue(struct matlunch *learner)
{
    eigenspace_draw_eigenvector(learner, learner->issued);
}

const struct rule fpl_rule = {
    .name = "fpl",
    .game = &trace_loss_game,
    .engine = &spectral_engine,
    .takes = TAKES_TUNING | TAKES_ANY_SPACE,
    .range = RANGE_REQUIRED_IF_TUNED,
    .weights = softmin_weights,
    .before = softmin_before,
    .after = softmin_after,
    .bound = softmin_bound,
    .issue = fpl_issue,
};
