#include "lib/engines/spectral.h"

#include <math.h>

const double *spectral_weights(struct player *player)
{
    if (!player->has_weights)
        player->rule->weights(player, sum_eigenvalues(player->sum), player->weights);
    player->has_weights = true;
    return player->weights;
}

const double *spectral_density(struct player *player)
{
    const double *weights = spectral_weights(player);
    if (!player->rule->game->discards)
        return weights;
    for (size_t i = 0; i < player->config->n; i++)
        player->along[i] = fmax(1 - weights[i], 0) / (double)player->config->k;
    return player->along;
}

double spectral_resolution(const struct matlunch_config *config, const double *eigenvalues,
                           double pivot)
{
    if (config->space == MATLUNCH_CLASSICAL)
        return TIE_TOLERANCE * fabs(pivot);
    return TIE_TOLERANCE * fmax(fabs(eigenvalues[0]), fabs(eigenvalues[config->n - 1]));
}

double spectral_tie(const struct player *player, const double *eigenvalues, double pivot)
{
    return sum_is_sharp(player->sum) ? TIE_TOLERANCE * fabs(pivot)
                                     : spectral_resolution(player->config, eigenvalues, pivot);
}

/* A trace loss is in the units of the features, so the eigenvalues that the comparator adds up must
 * be accurate however small. The other games see small ones only beside 1, or beside the largest.
 */
static void sharpen_for_game(struct player *player)
{
    const struct game *game = player->rule->game;
    const struct matlunch_config *config = player->config;
    if (!game->labelled && !game->scales_x)
        sum_sharpen(player->sum, game->discards ? config->n - config->k - 1 : 0);
}

/* Tells the sum which eigenpairs the rule needs, if it is to weigh `scale` times the sum. */
static void set_cutoff(struct player *player, double scale)
{
    if (!player->rule->cutoff)
        return;
    struct cutoff cutoff = player->rule->cutoff(player);
    cutoff.rate *= scale;
    sum_set_cutoff(player->sum, cutoff);
}

static size_t spectral_memory_bound(const struct rule *rule, const struct matlunch_config *config)
{
    bool factorises = rule_checks_range(rule, config) && config->space != MATLUNCH_CLASSICAL &&
                      config->center != MATLUNCH_ON;
    return sum_memory_bound(config->space, config->n) +
           (rule->cutoff ? sum_cutoff_memory(config->space, config->n, config->k) : 0) +
           (factorises ? matrix_length(config) * sizeof(double) : 0);
}

/* A few logarithms or exponentials an eigenvalue; two decompositions, when an update finds the
 * spectrum stale; and products with the eigenvectors for the density and for k components. */
double spectral_work_bound(const struct matlunch_config *config)
{
    double n = (double)config->n;
    if (config->space == MATLUNCH_CLASSICAL)
        return 100 * n;
    double cost = config->space == MATLUNCH_COMPLEX ? 4 : 1;
    return 100 * n + cost * n * n * (22 * n + 12 * (double)config->k);
}

static enum matlunch_status spectral_prepare(struct player *player, bool needs_spectrum)
{
    (void)needs_spectrum;
    if (!sum_is_diagonalised(player->sum))
        player->has_weights = false;
    set_cutoff(player, 1);
    enum matlunch_status status = sum_diagonalise(player->sum);
    if (!status)
        sharpen_for_game(player);
    return status;
}

static enum matlunch_status spectral_check_range(struct player *player, const struct term *loss,
                                                 bool *inside)
{
    if (!reserve_doubles(&player->factor, matrix_length(player->config)))
        return MATLUNCH_NO_MEMORY;
    *inside = term_is_in_range(player->config, loss, player->factor);
    return MATLUNCH_OK;
}

static void charge_rows(struct player *player, struct round *round)
{
    const struct game *game = player->rule->game;
    const double *weights = spectral_weights(player);
    for (size_t i = 0; i < player->config->n; i++)
        player->along[i] = game->cost ? game->cost(weights[i]) : weights[i];
    sum_weigh_rows(player->sum, round->instance.rows, round->instance.values, player->along,
                   round->losses);
}

static enum matlunch_status spectral_charge(struct player *player, struct round *round,
                                            struct matlunch_error *error)
{
    const struct rule *rule = player->rule;
    if (rule->game->admit) {
        enum matlunch_status status = rule->game->admit(player, round, error);
        if (status)
            return status;
    }
    if (round->instance.kind == TERM_ROWS) {
        charge_rows(player, round);
    } else {
        sum_weigh(player->sum, &round->instance, player->along);
        rule->game->charge(player, round, player->along);
    }
    if (rule->before) {
        set_cutoff(player, round->keep);
        rule->before(player, round, sum_eigenvalues(player->sum));
    }
    return MATLUNCH_OK;
}

static enum matlunch_status spectral_add(struct player *player, const struct round *round)
{
    return sum_add(player->sum, round->keep, &round->increment);
}

static void spectral_update_ledger(struct player *player, const struct round *round)
{
    sharpen_for_game(player);
    const double *eigenvalues = sum_eigenvalues(player->sum);
    if (player->rule->after)
        player->rule->after(player, round, eigenvalues);
    player->ledger->best_loss = player->rule->game->best_loss(player, eigenvalues);
    set_cutoff(player, 1);
}

const struct engine spectral_engine = {
    .memory_bound = spectral_memory_bound,
    .work_bound = spectral_work_bound,
    .prepare = spectral_prepare,
    .check_range = spectral_check_range,
    .charge = spectral_charge,
    .add = spectral_add,
    .update_ledger = spectral_update_ledger,
};
