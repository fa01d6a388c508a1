/* The rank-one sketch of Matrix Hedge, by Carmon, Duchi, Sidford and Tian: u is along
 * exp(-eta C/2) g for a fresh Gaussian vector g. It takes Hedge's rates and has its bounds on the
 * expected regret, with H in place of ln n. docs/sketch.md has the proof. */
#include "lib/engines/krylov.h"
#include "lib/learners/softmin.h"

#include <math.h>

/* H = psi(n/2) - psi(1/2), by psi(x + 1) = psi(x) + 1/x and psi(1) - psi(1/2) = 2 ln 2. */
static double sketch_entropy(size_t n)
{
    double entropy = n % 2 ? 0 : 2 * M_LN2;
    for (size_t twice_x = n; twice_x > 2;) {
        twice_x -= 2;
        entropy += 2 / (double)twice_x;
    }
    return entropy;
}

static double tuned_or_falling_rate(const struct matlunch_config *config, double entropy, double t)
{
    return config_is_tuned(config) ? softmin_fixed_rate(config, entropy) : sqrt(4 * entropy / t);
}

/* Of trial t. A learner that was saved in format 1 has its own state set, and goes on at the rate
 * that it had: a third of Hedge's for an entropy of 3 ln 4n. */
static double sketch_rate(const struct player *player, double t)
{
    const struct matlunch_config *config = player->config;
    if (*player_own(player) == 0 || config->eta > 0)
        return tuned_or_falling_rate(config, sketch_entropy(config->n), t);
    return tuned_or_falling_rate(config, 3 * log(4 * (double)config->n), t) / 3;
}

/* A rate that falls as 1/sqrt(t) has the bound H/eta + eta t/4, which at sqrt(4H/t) is sqrt(tH). */
static double sketch_bound(const struct player *player)
{
    double entropy = sketch_entropy(player->config->n), t = (double)player->ledger->t;
    double eta = sketch_rate(player, t);
    if (config_is_tuned(player->config))
        return softmin_fixed_bound(player, entropy, eta);
    return t > 0 ? entropy / eta + eta * t / 4 : 0;
}

static void sketch_issue(struct player *player)
{
    krylov_issue_decay(player, sketch_rate(player, (double)player->ledger->t + 1) / 2);
}

const struct rule sketch_rule = {
    .type = {"sketch", &rule_family, REAL_SPACE, SETTINGS("eta", "horizon", "budget")},
    .game = &trace_loss_game,
    .engine = &krylov_engine,
    .range = RANGE_REQUIRED,
    .state_length = 1,
    .bound = sketch_bound,
    .issue = sketch_issue,
};
