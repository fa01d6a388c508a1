/* Exponentiated Gradient: forecasts tr(WX), suffers the squared error, and runs Hedge on its
 * gradients 2 (forecast - y) X. */
#include "lib/learners/softmin.h"
#include "lib/stages/experts.h"

#include <math.h>

#define UNIT_GROWTH 1.02

/* An absent expert forecasts the weighted mean of those present. They are weighed afresh, since
 * beside an absent leader their weights may all have been zero. */
static enum matlunch_status eg_admit(struct player *player, struct round *round,
                                     struct matlunch_error *error)
{
    (void)round;
    size_t n = player->config->n;
    double *x = player->vector;
    if (player->config->space != MATLUNCH_CLASSICAL || isfinite(values_peak(x, n)))
        return MATLUNCH_OK;

    const double *totals = sum_eigenvalues(player->sum);
    double *weights = player->spare;
    size_t present = 0;
    for (size_t i = 0; i < n; i++) {
        weights[i] = isnan(x[i]) ? INFINITY : totals[i];
        present += !isnan(x[i]);
    }
    if (!present)
        return REFUSE(error, MATLUNCH_INVALID,
                      "every entry of x is null; at least one expert must forecast");
    softmin_weights(player, weights, weights);

    double mean = 0;
    for (size_t i = 0; i < n; i++)
        mean += isnan(x[i]) ? 0 : weights[i] * x[i];
    for (size_t i = 0; i < n; i++)
        x[i] = isnan(x[i]) ? mean : x[i];
    return MATLUNCH_OK;
}

/* The spread of an instance's eigenvalues. For a dense matrix X with the mean eigenvalue m, the
 * bound sqrt(2) |X - mI|, in the Frobenius norm. */
static double spread_of(const struct matlunch_config *config, const struct term *instance)
{
    const double *x = instance->values;
    size_t n = config->n, step = (n + 1) * number_length(config);
    double spread = 0;
    if (instance->kind == TERM_DYAD) {
        spread = values_dot(x, x, vector_length(config));
    } else if (config->space == MATLUNCH_CLASSICAL) {
        double least = x[0], most = x[0];
        for (size_t i = 1; i < n; i++) {
            least = fmin(least, x[i]);
            most = fmax(most, x[i]);
        }
        spread = most - least;
    } else {
        double mean = 0, square = 0;
        for (size_t i = 0; i < n; i++)
            mean += x[i * step] / (double)n;
        for (size_t i = 0; i < matrix_length(config); i++)
            square += pow(x[i] - (i % step ? 0 : mean), 2);
        spread = sqrt(2 * square);
    }
    return spread;
}

/* With forgetting, Delta fades while one expert leads, and the rate D/Delta would grow until one
 * trial could overturn the weights. So a gradient's rate is at most 1/peak. But cutting the rate of
 * the whole sum at once would flatten the weights. So that rate is at most 1/unit, which falls
 * slowly, and the gradient joins the sum times unit/peak. Both are 0 where there is no limit. */
struct spreads {
    double peak; /* the largest recent spread of a gradient */
    double unit; /* follows the peak down at once, and up by UNIT_GROWTH a trial */
};

static struct spreads spreads_after(const struct player *player, const struct round *round)
{
    const struct matlunch_config *config = player->config;
    if (config->half_life == 0 || config_is_tuned(config))
        return (struct spreads){0};
    const struct spreads *old = (const struct spreads *)player_own(player);
    double spread = 2 * fabs(round->forecast - round->label) * spread_of(config, &round->increment);
    double peak = fmax(player->keep * old->peak, spread), unit = UNIT_GROWTH * old->unit;
    bool has_unit = isnormal(unit) && isnormal(unit / peak);
    return (struct spreads){peak, has_unit ? fmin(unit, peak) : peak};
}

static double gradient_share(struct spreads spreads)
{
    return spreads.peak > 0 ? spreads.unit / spreads.peak : 1;
}

static void eg_charge(struct player *player, struct round *round, const double *along)
{
    round->forecast = values_dot(spectral_weights(player), along, player->config->n);
    if (!round->has_label)
        return;
    double miss = round->forecast - round->label;
    round->loss = miss * miss;
    round->increment.scale = 2 * miss * gradient_share(spreads_after(player, round));
    round->linear_loss = round->increment.scale * round->forecast;
}

/* The share of a trial that the sum did not take says nothing of the comparator's loss, so
 * eg_best_loss must count it as 0. */
static void eg_after(struct player *player, const struct round *round, const double *eigenvalues)
{
    softmin_after(player, round, eigenvalues);
    struct spreads spreads = spreads_after(player, round);
    running_add(&player->ledger->linear_loss, 1, (1 - gradient_share(spreads)) * round->loss);
    *(struct spreads *)player_own(player) = spreads;
}

static double eg_rate_limit(const struct player *player)
{
    double unit = ((const struct spreads *)player_own(player))->unit;
    return unit > 0 ? 1 / unit : INFINITY;
}

/* The loss is convex, so no fixed density gains more on it than on the gradients. */
static double eg_best_loss(const struct player *player, const double *eigenvalues)
{
    if (player->config->space == MATLUNCH_CLASSICAL)
        return trace_loss_least(player, experts_losses(player));
    const struct ledger *ledger = player->ledger;
    return fmax(0, ledger->total_loss.value - (ledger->linear_loss.value - eigenvalues[0]));
}

/* Delta, plus the most by which the potential can exceed the least eigenvalue. Self-tuning makes
 * the two equal. Neither assumes a range for the gradients. */
static double eg_bound(const struct player *player)
{
    return player->ledger->gap.value + softmin_entropy(player) / softmin_rate(player);
}

static const struct game square_loss_game = {
    .trials = 1 << MATLUNCH_X | 1 << MATLUNCH_MATRIX,
    .labelled = true,
    .has_experts = true,
    .comparator = "a lower bound on the loss of the best fixed density matrix in hindsight",
    .classical_comparator = "the best single expert in hindsight",
    .admit = eg_admit,
    .charge = eg_charge,
    .best_loss = eg_best_loss,
};

const struct rule eg_rule = {
    .type = {"eg", &rule_family, ANY_SPACE, SETTINGS("eta", "half_life")},
    .game = &square_loss_game,
    .engine = &spectral_engine,
    .state_length = sizeof(struct spreads) / sizeof(double),
    .weights = softmin_weights,
    .before = softmin_before,
    .after = eg_after,
    .rate_limit = eg_rate_limit,
    .bound = eg_bound,
};
