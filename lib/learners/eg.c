/* Exponentiated Gradient: forecasts tr(WX), suffers the squared error, and runs Hedge on its
 * gradients 2 (forecast - y) X. */
#include "lib/learners/softmin.h"

#include <math.h>

/* An absent expert forecasts the weighted mean of those present. They are weighed afresh, since
 * beside an absent leader their weights may all have been zero. */
static enum matlunch_status eg_admit(struct matlunch *learner, struct round *round,
                                     struct matlunch_error *error)
{
    (void)round;
    size_t n = learner->config.n;
    double *x = learner->vector;
    if (learner->config.space != MATLUNCH_CLASSICAL || isfinite(values_peak(x, n)))
        return MATLUNCH_OK;

    const double *totals = sum_eigenvalues(learner->sum);
    double *weights = learner->spare;
    size_t present = 0;
    for (size_t i = 0; i < n; i++) {
        weights[i] = isnan(x[i]) ? INFINITY : totals[i];
        present += !isnan(x[i]);
    }
    if (!present)
        return REFUSE(error, MATLUNCH_INVALID,
                      "every entry of x is null; at least one expert must forecast");
    softmin_weights(learner, weights, weights);

    double mean = 0;
    for (size_t i = 0; i < n; i++)
        mean += isnan(x[i]) ? 0 : weights[i] * x[i];
    for (size_t i = 0; i < n; i++)
        x[i] = isnan(x[i]) ? mean : x[i];
    return MATLUNCH_OK;
}

static void eg_charge(struct matlunch *learner, struct round *round, const double *along)
{
    round->forecast = values_dot(spectral_weights(learner), along, learner->config.n);
    if (!round->has_label)
        return;
    double miss = round->forecast - round->label;
    round->loss = miss * miss;
    round->increment.scale = 2 * miss;
    round->linear_loss = 2 * miss * round->forecast;
}

/* The loss is convex, so no fixed density gains more on it than on the gradients. */
static double eg_best_loss(const struct matlunch *learner, const double *eigenvalues)
{
    if (learner->config.space == MATLUNCH_CLASSICAL)
        return trace_loss_least(learner, learner->side);
    const struct ledger *ledger = &learner->ledger;
    return fmax(0, ledger->total_loss.value - (ledger->linear_loss.value - eigenvalues[0]));
}

/* Delta, plus the most by which the potential can exceed the least eigenvalue. Self-tuning makes
 * the two equal. Neither assumes a range for the gradients. */
static double eg_bound(const struct matlunch *learner)
{
    return learner->ledger.gap.value + softmin_entropy(learner) / softmin_rate(learner);
}

static const struct game square_loss_game = {
    .trials = 1 << MATLUNCH_X | 1 << MATLUNCH_MATRIX,
    .labelled = true,
    .tallies = true,
    .comparator = "a lower bound on the loss of the best fixed density matrix in hindsight",
    .classical_comparator = "the best single expert in hindsight",
    .admit = eg_admit,
    .charge = eg_charge,
    .best_loss = eg_best_loss,
};

const struct rule eg_rule = {
    .name = "eg",
    .game = &square_loss_game,
    .engine = &spectral_engine,
    .takes = TAKES_ETA | TAKES_HALF_LIFE | TAKES_ANY_SPACE,
    .weights = softmin_weights,
    .before = softmin_before,
    .after = softmin_after,
    .bound = eg_bound,
};
