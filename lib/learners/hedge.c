/* Hedge: W is proportional to exp(-eta C). */
#include "lib/learners/softmin.h"

const struct rule hedge_rule = {
    .name = "hedge",
    .game = &trace_loss_game,
    .engine = &spectral_engine,
    .takes = TAKES_TUNING | TAKES_HALF_LIFE | TAKES_CENTER | TAKES_ANY_SPACE,
    .range = RANGE_REQUIRED_IF_TUNED,
    .weights = softmin_weights,
    .before = softmin_before,
    .after = softmin_after,
    .bound = softmin_bound,
};
