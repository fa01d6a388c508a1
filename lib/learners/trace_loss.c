/* The trace-loss game: trials are loss matrices, and the sum is their total. */
#include "lib/learners/rules.h"

size_t trace_loss_rank(const struct player *player)
{
    return player->rule->game->discards ? player->config->n - player->config->k : 1;
}

double trace_loss_least(const struct player *player, const double *eigenvalues)
{
    double least = eigenvalues[0];
    if (player->config->space == MATLUNCH_CLASSICAL) {
        for (size_t i = 1; i < player->config->n; i++)
            least = eigenvalues[i] < least ? eigenvalues[i] : least;
        return least;
    }
    size_t rank = trace_loss_rank(player);
    for (size_t i = 1; i < rank; i++)
        least += eigenvalues[i];
    /* A scatter has no negative eigenvalue but by round-off, which a huge feature makes large. */
    return least < 0 && player->config->center == MATLUNCH_ON ? 0 : least;
}

static void trace_loss_charge(struct player *player, struct round *round, const double *along)
{
    const struct matlunch_config *config = player->config;
    const struct term *loss = &round->instance;
    round->linear_loss = loss->scale * values_dot(spectral_weights(player), along, config->n);
    if (!player_draw(player))
        round->loss = round->linear_loss;
    else if (config->space == MATLUNCH_CLASSICAL)
        round->loss = along[(size_t)*player_draw(player)];
    else
        round->loss = term_along(config, loss, player_draw(player), player->spare);
}

const struct game trace_loss_game = {
    .trials = 1 << MATLUNCH_X | 1 << MATLUNCH_LOSS,
    .comparator = "the best fixed direction in hindsight",
    .classical_comparator = "the best single expert in hindsight",
    .charge = trace_loss_charge,
    .best_loss = trace_loss_least,
};

const struct game reconstruction_game = {
    .trials = 1 << MATLUNCH_X | 1 << MATLUNCH_LOSS,
    .rewards = true,
    .discards = true,
    .comparator = "batch PCA: the best fixed k-dimensional subspace in hindsight",
    .charge = trace_loss_charge,
    .best_loss = trace_loss_least,
};
