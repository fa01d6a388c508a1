/* Follow the leader: W is uniform on the lowest eigenspace. It has no bound. */
#include "lib/learners/softmin.h"

#include <math.h>

static void ftl_weights(const struct player *player, const double *eigenvalues, double *weights)
{
    softmin(player, eigenvalues, 1, INFINITY, weights);
}

const struct rule ftl_rule = {
    .type = {"ftl", &rule_family, ANY_SPACE, SETTINGS("half_life", "center")},
    .game = &trace_loss_game,
    .engine = &spectral_engine,
    .weights = ftl_weights,
};
