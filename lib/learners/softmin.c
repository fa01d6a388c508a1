#include "lib/learners/softmin.h"

#include <math.h>

/* Weights below exp(-this) are zero, which keeps slow subnormal numbers out of all that follows. */
#define DECAY_LIMIT 300

/* Totals are measured from the pivot, the m-th least, and those within round-off of it are tied
 * with it. So however large eta is, and it is huge while Delta is itself round-off, noise in the
 * eigenvalues decides nothing. */
struct totals {
    const double *eigenvalues;
    double scale;
    double pivot;
    double resolution;
};

static struct totals measure(const struct player *player, const double *eigenvalues, double scale)
{
    size_t rank = trace_loss_rank(player);
    double pivot = eigenvalues[rank - 1];
    if (rank == 1)
        for (size_t i = 1; i < player->config->n; i++)
            pivot = (scale < 0 ? eigenvalues[i] > pivot : eigenvalues[i] < pivot) ? eigenvalues[i]
                                                                                  : pivot;
    double resolution = spectral_tie(player, eigenvalues, pivot);
    return (struct totals){eigenvalues, scale, pivot, resolution};
}

static double above_pivot(const struct totals *totals, size_t i)
{
    double excess = totals->eigenvalues[i] - totals->pivot;
    return fabs(excess) <= totals->resolution ? 0 : totals->scale * excess;
}

static double decay(double eta, double excess)
{
    if (excess <= 0)
        return 1;
    return eta * excess < DECAY_LIMIT ? exp(-eta * excess) : 0;
}

/* The sum of exp(-eta (c_i - base)) from `first` on. The terms go to `weights` if it is given. */
static double partition(const struct totals *totals, size_t first, size_t n, double base,
                        double eta, double *weights)
{
    double sum = 0;
    for (size_t i = first; i < n; i++) {
        double term = decay(eta, above_pivot(totals, i) - base);
        sum += term;
        if (weights)
            weights[i] = term;
    }
    return sum;
}

/* The fewest weights that must sit at the cap. If j do, the largest of the rest is (m - j)/Z_j, and
 * Z_(j-1) follows from Z_j. */
static size_t count_capped(const struct totals *totals, size_t n, size_t rank, double eta)
{
    size_t capped = rank - 1;
    double sum = capped ? partition(totals, capped, n, 0, eta, NULL) : 0;
    for (; capped > 0; capped--) {
        sum = 1 + sum * decay(eta, above_pivot(totals, capped) - above_pivot(totals, capped - 1));
        if ((double)(rank - capped + 1) > sum)
            break;
    }
    return capped;
}

double softmin(const struct player *player, const double *eigenvalues, double scale, double eta,
               double *weights)
{
    size_t n = player->config->n;
    size_t rank = trace_loss_rank(player);
    struct totals totals = measure(player, eigenvalues, scale);
    size_t capped = count_capped(&totals, n, rank, eta);
    double left = (double)(rank - capped);
    double base = rank > 1 ? above_pivot(&totals, capped) : 0;
    double largest = left / partition(&totals, capped, n, base, eta, weights);

    double potential = left * (scale * totals.pivot + base);
    for (size_t i = 0; i < capped; i++)
        potential += scale * eigenvalues[i];
    if (weights)
        for (size_t i = 0; i < n; i++)
            weights[i] = i < capped ? 1 : largest * weights[i];
    return potential + (left * log(largest) + softmin_entropy(player)) / eta;
}

double softmin_entropy(const struct player *player)
{
    double rank = (double)trace_loss_rank(player);
    return rank * log1p(((double)player->config->n - rank) / rank);
}

double softmin_fixed_rate(const struct matlunch_config *config, double entropy)
{
    if (config->eta > 0)
        return config->eta;
    if (config->budget > 0)
        return log1p(sqrt(2 * entropy / config->budget));
    return sqrt(8 * entropy / (double)config->horizon);
}

double softmin_rate(const struct player *player)
{
    double entropy = softmin_entropy(player);
    if (config_is_tuned(player->config))
        return softmin_fixed_rate(player->config, entropy);
    double rate = player->ledger->gap.value > 0 ? entropy / player->ledger->gap.value : INFINITY;
    return player->rule->rate_limit ? fmin(rate, player->rule->rate_limit(player)) : rate;
}

void softmin_weights(const struct player *player, const double *eigenvalues, double *weights)
{
    softmin(player, eigenvalues, 1, softmin_rate(player), weights);
}

/* With a fixed eta and losses in [0, 1], the bound has no use for Delta. */
static bool keeps_gap(const struct player *player)
{
    return !config_is_tuned(player->config) || player->rule->range == RANGE_FREE;
}

void softmin_before(const struct player *player, struct round *round, const double *eigenvalues)
{
    if (keeps_gap(player))
        round->carried = softmin(player, eigenvalues, round->keep, softmin_rate(player), NULL);
}

/* The potential is concave, so only forgetting makes a step truly negative. One that is negative by
 * round-off is added as it is: the errors of successive steps then cancel, where clipping them
 * would let Delta creep up for ever. */
void softmin_after(struct player *player, const struct round *round, const double *eigenvalues)
{
    if (!keeps_gap(player))
        return;
    double potential = softmin(player, eigenvalues, 1, softmin_rate(player), NULL);
    double step = round->linear_loss - (potential - round->carried);
    double round_off = spectral_tie(player, eigenvalues, potential);
    struct running *gap = &player->ledger->gap;
    running_add(gap, round->keep, step < -round_off ? 0 : step);
    if (gap->value <= 0)
        *gap = (struct running){0};
}

double softmin_fixed_bound(const struct player *player, double entropy, double eta)
{
    const struct ledger *ledger = player->ledger;
    double share = -expm1(-eta);
    double by_best_loss = fmax(ledger->best_loss, 0) * (eta / share - 1) + entropy / share;
    if (player->rule->game->discards)
        return by_best_loss;
    return fmin(by_best_loss, entropy / eta + eta * (double)ledger->t / 8);
}

double softmin_bound(const struct player *player)
{
    if (!config_is_tuned(player->config))
        return 2 * player->ledger->gap.value;
    return softmin_fixed_bound(player, softmin_entropy(player), softmin_rate(player));
}
