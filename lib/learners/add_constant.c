/* Laplace and Krichevsky-Trofimov: W = (S + aI)/(N + na), with a = 1 and a = 1/2. */
#include "lib/engines/resolvent.h"
#include "lib/learners/rules.h"

static void add_constant_weights(const struct matlunch *learner, const double *counts,
                                 double *weights)
{
    double a = learner->rule->prior;
    for (size_t i = 0; i < learner->config.n; i++)
        weights[i] = counts[i] > 0 ? counts[i] + a : a;
    values_normalise(weights, learner->config.n);
}

static void add_constant_density(struct matlunch *learner, double *matrix)
{
    const struct matlunch_config *config = &learner->config;
    sum_entries(learner->sum, matrix);
    for (size_t i = 0; i < config->n; i++)
        matrix[i * (config->n + 1) * number_length(config)] += learner->rule->prior;
    double trace = learner->ledger.mass + (double)config->n * learner->rule->prior;
    size_t length = matrix_length(config);
    for (size_t i = 0; i < length; i++)
        matrix[i] /= trace;
}

/* The regret of one dyad repeated t times, which is the worst there is. */
static double add_constant_bound(const struct matlunch *learner)
{
    double a = learner->rule->prior;
    return log_binomial(a, (double)learner->ledger.t, a * (double)(learner->config.n - 1));
}

#define ADD_CONSTANT_RULE(rule_name, a)                                                            \
    {                                                                                              \
        .name = (rule_name), .game = &log_loss_game, .engine = &resolvent_engine, .prior = (a),    \
        .takes = TAKES_HALF_LIFE | TAKES_ANY_SPACE, .weights = add_constant_weights,               \
        .bound = add_constant_bound, .density = add_constant_density,                              \
    }

const struct rule laplace_rule = ADD_CONSTANT_RULE("laplace", 1);
const struct rule kt_rule = ADD_CONSTANT_RULE("kt", 0.5);
