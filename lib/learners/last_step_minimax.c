/* Last Step Minimax: the prediction with the least worst-case regret if this trial were the last.
 * w_i = g(s_i)/Z, with g(s) = (s + 1)^(s + 1) / s^s. */
#include "lib/learners/rules.h"

#include <math.h>

static void last_step_weights(const struct player *player, const double *counts, double *weights)
{
    for (size_t i = 0; i < player->config->n; i++)
        weights[i] = log_loss_growth(counts[i]);
    values_normalise(weights, player->config->n);
}

/* Whatever the outcome, the regret grows by at most ln(Z/g(t)). The gap adds those up. */
static void last_step_before(const struct player *player, struct round *round, const double *counts)
{
    double normaliser = log_loss_growth(counts[0]) / player->weights[0];
    round->carried = log(normaliser / log_loss_growth(player->ledger->mass));
}

static void last_step_after(struct player *player, const struct round *round, const double *counts)
{
    (void)counts;
    running_add(&player->ledger->gap, round->keep, fmax(round->carried, 0));
}

static double last_step_bound(const struct player *player)
{
    return player->ledger->gap.value;
}

const struct rule last_step_minimax_rule = {
    .type = {"last-step-minimax", &rule_family, ANY_SPACE, SETTINGS("half_life")},
    .game = &log_loss_game,
    .engine = &spectral_engine,
    .weights = last_step_weights,
    .before = last_step_before,
    .after = last_step_after,
    .bound = last_step_bound,
};
