/* Laplace and Krichevsky-Trofimov: W = (S + aI)/(N + na), with a = 1 and a = 1/2. */
#include "lib/engines/resolvent.h"
#include "lib/learners/rules.h"

static void add_constant_weights(const struct player *player, const double *counts, double *weights)
{
    double a = player->rule->prior;
    for (size_t i = 0; i < player->config->n; i++)
        weights[i] = counts[i] > 0 ? counts[i] + a : a;
    values_normalise(weights, player->config->n);
}

static void add_constant_density(struct player *player, double *matrix)
{
    const struct matlunch_config *config = player->config;
    sum_entries(player->sum, matrix);
    for (size_t i = 0; i < config->n; i++)
        matrix[i * (config->n + 1) * number_length(config)] += player->rule->prior;
    double trace = player->ledger->mass + (double)config->n * player->rule->prior;
    size_t length = matrix_length(config);
    for (size_t i = 0; i < length; i++)
        matrix[i] /= trace;
}

/* The regret of one dyad repeated t times, which is the worst there is. */
static double add_constant_bound(const struct player *player)
{
    double a = player->rule->prior;
    return log_binomial(a, (double)player->ledger->t, a * (double)(player->config->n - 1));
}

#define ADD_CONSTANT_RULE(name, a)                                                                 \
    {                                                                                              \
        .type = {(name), &rule_family, ANY_SPACE, SETTINGS("half_life")}, .game = &log_loss_game,  \
        .engine = &resolvent_engine, .prior = (a), .weights = add_constant_weights,                \
        .bound = add_constant_bound, .density = add_constant_density,                              \
    }

const struct rule laplace_rule = ADD_CONSTANT_RULE("laplace", 1);
const struct rule kt_rule = ADD_CONSTANT_RULE("kt", 0.5);
