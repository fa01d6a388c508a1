/* Online PCA: Hedge with capped weights on the n - k dimensions to discard. */
#include "lib/learners/softmin.h"

#include <math.h>

/* A share of the density under exp(-this) is round-off. */
static const double negligible_exponent = 40;

/* Well beyond a tie, relative to the largest eigenvalue. */
static const double tie_clearance = 1e3 * TIE_TOLERANCE;

/* Weights at the cap are all 1, so only the total of their eigenvalues counts. If the r leading
 * ones are under the cap, they sum to r - k, so the last is (r - k)/Z_r, where Z_r is the sum of
 * exp(-eta (c_i - c_r)) over them. The level is where that curve reaches 1, or where what is left
 * of the density is round-off. */
static double cap_level(const struct cutoff *cutoff, const double *values, size_t count)
{
    size_t k = cutoff->rank;
    double eta = cutoff->rate, level = -INFINITY, partition = 1;
    for (size_t r = 2; isfinite(eta) && r <= count; r++) {
        partition = 1 + partition * exp(-eta * (values[r - 2] - values[r - 1]));
        if (r <= k)
            continue;
        level = values[r - 1] + log((double)(r - k) / partition) / eta;
        if (r == count || values[r] <= level)
            break;
    }
    level = fmax(level, values[k - 1] - negligible_exponent / eta);
    return fmin(level, values[k - 1] - tie_clearance * fabs(values[0]));
}

static struct cutoff pca_cutoff(const struct player *player)
{
    return (struct cutoff){player->config->k, softmin_rate(player), cap_level};
}

const struct rule pca_rule = {
    .type = {"pca", &rule_family, REAL_SPACE | COMPLEX_SPACE,
             SETTINGS("eta", "budget", "half_life", "center")},
    .game = &reconstruction_game,
    .engine = &spectral_engine,
    .range = RANGE_WATCHED_IF_TUNED,
    .centers_by_default = true,
    .finds_subspace = true,
    .check = config_check_proper_rank,
    .weights = softmin_weights,
    .cutoff = pca_cutoff,
    .before = softmin_before,
    .after = softmin_after,
    .bound = softmin_bound,
};
