/* The log-loss game: outcomes are unit dyads, and the sum's eigenvalues count them. */
#include "lib/learners/rules.h"

#include <math.h>

/* From here on, Stirling's series to its cubic term is exact to round-off. */
#define STIRLING_START 500

double log_loss_growth(double count)
{
    return count > 1e-20 ? (count + 1) * exp(count * log1p(1 / count)) : 1;
}

static double stirling_tail(double x)
{
    return (1 - 1 / (30 * x * x)) / (12 * x);
}

/* ln G(x + step) - ln G(x), without subtracting two large numbers. */
static double log_rising(double x, double step)
{
    int sign;
    if (x < STIRLING_START)
        return lgamma_r(x + step, &sign) - lgamma_r(x, &sign);
    return (x - 0.5) * log1p(step / x) + step * (log(x + step) - 1) + stirling_tail(x + step) -
           stirling_tail(x);
}

double log_binomial(double a, double p, double q)
{
    return log_rising(a + fmax(p, q), fmin(p, q)) - log_rising(a, fmin(p, q));
}

static void log_loss_charge(struct player *player, struct round *round, const double *along)
{
    const double *weights = spectral_weights(player);
    round->loss = 0;
    for (size_t i = 0; i < player->config->n; i++)
        if (along[i] > 0)
            round->loss -= along[i] * log(weights[i]);
}

static double log_loss_cost(double weight)
{
    return -log(weight);
}

/* N times the entropy of the counts. Their own total stands for N, so its round-off cancels. */
static double log_loss_best(const struct player *player, const double *counts)
{
    double total = 0;
    for (size_t i = 0; i < player->config->n; i++)
        total += counts[i] > 0 ? counts[i] : 0;
    double best = 0;
    for (size_t i = 0; i < player->config->n; i++) {
        double share = counts[i] / total;
        if (counts[i] > 0 && share > 0)
            best -= counts[i] * log(share);
    }
    return best;
}

const struct game log_loss_game = {
    .trials = 1 << MATLUNCH_X | 1 << MATLUNCH_OUTCOME,
    .scales_x = true,
    .rewards = true,
    .comparator = "the best fixed density matrix in hindsight",
    .classical_comparator = "the best fixed distribution in hindsight",
    .charge = log_loss_charge,
    .cost = log_loss_cost,
    .best_loss = log_loss_best,
};
