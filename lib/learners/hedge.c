/* Hedge: W is proportional to exp(-eta C). */
#include "lib/learners/softmin.h"

const struct rule hedge_rule = {
    .type = {"hedge", &rule_family, ANY_SPACE,
             SETTINGS("eta", "horizon", "budget", "half_life", "center")},
    .game = &trace_loss_game,
    .engine = &spectral_engine,
    .range = RANGE_REQUIRED_IF_TUNED,
    .weights = softmin_weights,
    .before = softmin_before,
    .after = softmin_after,
    .bound = softmin_bound,
};
