/* Winnow: says +1 if x*Wx reaches a threshold, with W = (k/n) exp(eta C) and C the sum of y xx*
 * over its mistakes. The constants make the two kinds of mistake equally instructive. */
#include "lib/learners/softmin.h"

#include <math.h>

#define ETA 1.2784645
#define THRESHOLD 0.1929666
#define MISTAKES_PER_NAT 7.18225
#define EXPONENT_LIMIT 690 /* keeps the score finite */

static enum matlunch_status winnow_admit(struct player *player, struct round *round,
                                         struct matlunch_error *error)
{
    if (round->has_label && fabs(round->label) != 1)
        return REFUSE(error, MATLUNCH_INVALID, "y is %g; winnow needs 1 or -1", round->label);
    if (term_screen_range(player->config, &round->instance) != RANGE_INSIDE)
        return REFUSE(error, MATLUNCH_INVALID,
                      "x has an entry outside [0, 1], which classical winnow does not allow; "
                      "rescale it");
    return MATLUNCH_OK;
}

static void winnow_charge(struct player *player, struct round *round, const double *along)
{
    const struct matlunch_config *config = player->config;
    const double *totals = sum_eigenvalues(player->sum);
    double score = 0;
    for (size_t i = 0; i < config->n; i++)
        if (along[i] > 0)
            score += along[i] * exp(fmin(ETA * totals[i], EXPONENT_LIMIT));
    round->forecast = score / (double)config->n * (double)config->k >= THRESHOLD ? 1 : -1;
    if (!round->has_label)
        return;
    round->loss = round->forecast != round->label;
    if (round->loss > 0)
        round->increment.scale = round->label;
    else
        round->increment = (struct term){.kind = TERM_BASIS, .scale = 0};
}

static double no_mistakes(const struct player *player, const double *totals)
{
    (void)player;
    (void)totals;
    return 0;
}

static void winnow_weights(const struct player *player, const double *totals, double *weights)
{
    softmin(player, totals, -1, ETA, weights);
}

/* More mistakes than this disprove its assumption, and then there is no bound. */
static double winnow_bound(const struct player *player)
{
    double k = (double)player->config->k;
    double bound = MISTAKES_PER_NAT * k * log((double)player->config->n / k);
    return player->ledger->total_loss.value <= bound ? bound : NAN;
}

static const struct game mistake_game = {
    .trials = 1 << MATLUNCH_X,
    .scales_x = true,
    .labelled = true,
    .rewards = true,
    .comparator = "a k-dimensional subspace that is assumed to make no mistakes",
    .classical_comparator = "a disjunction of k features that is assumed to make no mistakes",
    .admit = winnow_admit,
    .charge = winnow_charge,
    .best_loss = no_mistakes,
};

const struct rule winnow_rule = {
    .type = {"winnow", &rule_family, ANY_SPACE, SETTINGS(NULL)},
    .game = &mistake_game,
    .engine = &spectral_engine,
    .check = config_check_proper_rank,
    .weights = winnow_weights,
    .bound = winnow_bound,
};
