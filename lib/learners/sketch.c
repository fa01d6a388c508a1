/* The rank-one sketch of Matrix Hedge, by Carmon, Duchi, Sidford and Tian: u is along
 * exp(-eta C/2) g for a fresh Gaussian vector g. */
#include "lib/engines/krylov.h"
#include "lib/learners/rules.h"

#include <math.h>

/* What ln n is to Hedge. */
static double sketch_entropy(const struct matlunch_config *config)
{
    return log(4 * (double)config->n);
}

/* For the next trial. */
static double sketch_rate(const struct matlunch *learner)
{
    const struct matlunch_config *config = &learner->config;
    double entropy = sketch_entropy(config);
    if (config->eta > 0)
        return config->eta;
    if (config->horizon)
        return sqrt(8 * entropy / (3 * (double)config->horizon));
    if (config->budget > 0)
        return log1p(sqrt(6 * entropy / config->budget)) / 3;
    return sqrt(4 * entropy / (3 * ((double)learner->ledger.t + 1)));
}

/* A fixed rate has one bound in t and one in the best loss. All are on the expected regret. */
static double sketch_bound(const struct matlunch *learner)
{
    double entropy = sketch_entropy(&learner->config), t = (double)learner->ledger.t;
    if (!config_is_tuned(&learner->config))
        return sqrt(3 * t * entropy);
    double eta = sketch_rate(learner), best = fmax(learner->ledger.best_loss, 0);
    return fmin(entropy / eta + 3 * eta * t / 8,
                3 * (eta * best + entropy) / -expm1(-3 * eta) - best);
}

static void sketch_issue(struct matlunch *learner)
{
    krylov_issue_decay(learner, sketch_rate(learner) / 2);
}

const struct rule sketch_rule = {
    .name = "sketch",
    .game = &trace_loss_game,
    .engine = &krylov_engine,
    .takes = TAKES_TUNING,
    .range = RANGE_REQUIRED,
    .bound = sketch_bound,
    .issue = sketch_issue,
};
