/* Follow the leader: W is uniform on the lowest eigenspace. It has no bound. */
#include "lib/learners/softmin.h"

#include <math.h>

static void ftl_weights(const struct matlunch *learner, const double *eigenvalues, double *weights)
{
    softmin(learner, eigenvalues, 1, INFINITY, weights);
}

const struct rule ftl_rule = {
    .name = "ftl",
    .game = &trace_loss_game,
    .engine = &spectral_engine,
    .takes = TAKES_HALF_LIFE | TAKES_CENTER | TAKES_ANY_SPACE,
    .weights = ftl_weights,
};
