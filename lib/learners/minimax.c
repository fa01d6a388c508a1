/* The minimax strategies for n = 2, a known horizon and losses in [0, 1]. The matrix adversary can
 * turn each loss across the eigenbasis and the classical one cannot, so here the two games differ.
 */
#include "lib/learners/rules.h"

#include <inttypes.h>
#include <math.h>

#define NEGLIGIBLE 1e-20 /* of the likeliest walk's probability */

enum {
    CLASSICAL_HORIZON_LIMIT = 1000000
};

static double clip(double value)
{
    return fmax(-1, fmin(value, 1));
}

/* E[clip(lead + Z)] for Z a sum of fair steps of +-1, working outwards from Z = 0. */
static double expected_lead(double lead, uint64_t steps)
{
    double mass = 0;
    double sum = 0;
    double odds = 1;
    for (uint64_t z = steps % 2; z <= steps && odds > NEGLIGIBLE; z += 2) {
        double share = z ? odds : odds / 2;
        mass += 2 * share;
        sum += share * (clip(lead + (double)z) + clip(lead - (double)z));
        odds *= (double)(steps - z) / (double)(steps + z + 2);
    }
    return sum / mass;
}

static void minimax_weights(const struct player *player, const double *totals, double *weights)
{
    uint64_t left = trials_left(player);
    double lead = totals[1] - totals[0];
    double lean = player->config->space == MATLUNCH_CLASSICAL
                      ? expected_lead(lead, left - 1)
                      : lead / sqrt(lead * lead + (double)left);
    weights[0] = (1 + lean) / 2;
    weights[1] = (1 - lean) / 2;
}

/* The value of the game: sqrt(T)/2, or classically T (T - 1 choose floor((T - 1)/2)) / 2^T. The
 * latter is 1/2 at T = 1, and grows by T/(T - 1) at each odd T. */
static double minimax_bound(const struct player *player)
{
    if (player->ledger->t > 0)
        return player->ledger->bound;
    uint64_t horizon = player->config->horizon;
    if (player->config->space != MATLUNCH_CLASSICAL)
        return sqrt((double)horizon) / 2;
    double value = 0.5;
    for (uint64_t odd = 3; odd <= horizon; odd += 2)
        value += value / (double)(odd - 1);
    return value;
}

static double minimax_work(const struct matlunch_config *config)
{
    return config->space == MATLUNCH_CLASSICAL ? 10 * (double)config->horizon : 0;
}

static enum matlunch_status minimax_check(const struct matlunch_config *config,
                                          struct matlunch_error *error)
{
    if (config->n != 2)
        return REFUSE(error, MATLUNCH_INVALID,
                      "n is %zu; minimax plays n = 2 only, so use hedge for more", config->n);
    if (config->space == MATLUNCH_CLASSICAL && config->horizon > CLASSICAL_HORIZON_LIMIT)
        return REFUSE(error, MATLUNCH_TOO_LARGE,
                      "horizon is %" PRIu64 "; the limit for classical minimax is %d",
                      config->horizon, CLASSICAL_HORIZON_LIMIT);
    return MATLUNCH_OK;
}

const struct rule minimax_rule = {
    .type = {"minimax", &rule_family, ANY_SPACE, SETTINGS("horizon")},
    .game = &trace_loss_game,
    .engine = &spectral_engine,
    .range = RANGE_REQUIRED,
    .ends_at_horizon = true,
    .check = minimax_check,
    .weights = minimax_weights,
    .work = minimax_work,
    .bound = minimax_bound,
};
