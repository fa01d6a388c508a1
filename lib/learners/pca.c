/* Online PCA: Hedge with capped weights on the n - k dimensions to discard. */
#include "lib/learners/softmin.h"

const struct rule pca_rule = {
    .name = "pca",
    .game = &reconstruction_game,
    .engine = &spectral_engine,
    .takes = TAKES_ETA | TAKES_BUDGET | TAKES_HALF_LIFE | TAKES_CENTER | TAKES_COMPLEX,
    .range = RANGE_WATCHED_IF_TUNED,
    .centers_by_default = true,
    .check = config_check_proper_rank,
    .weights = softmin_weights,
    .before = softmin_before,
    .after = softmin_after,
    .bound = softmin_bound,
};
