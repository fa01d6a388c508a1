/* Follow the perturbed leader, with Gumbel noise on each eigenvalue of C. That leader is
 * eigenvector i with exactly Hedge's probability w_i, so it is drawn from those weights. */
#include "lib/fields/eigenspace.h"
#include "lib/learners/softmin.h"

static void fpl_issue(struct player *player)
{
    eigenspace_draw_eigenvector(player, player_draw(player));
}

const struct rule fpl_rule = {
    .type = {"fpl", &rule_family, ANY_SPACE, SETTINGS("eta", "horizon", "budget")},
    .game = &trace_loss_game,
    .engine = &spectral_engine,
    .range = RANGE_REQUIRED_IF_TUNED,
    .weights = softmin_weights,
    .before = softmin_before,
    .after = softmin_after,
    .bound = softmin_bound,
    .issue = fpl_issue,
};
