/* The trace-loss game: trials are loss matrices, and the sum is their total. */
#include "lib/learners/rules.h"

size_t trace_loss_rank(const struct matlunch *learner)
{
    return learner->rule->game->discards ? learner->config.n - learner->config.k : 1;
}

double trace_loss_least(const struct matlunch *learner, const double *eigenvalues)
{
    double least = eigenvalues[0];
    if (learner->config.space == MATLUNCH_CLASSICAL) {
        for (size_t i = 1; i < learner->config.n; i++)
            least = eigenvalues[i] < least ? eigenvalues[i] : least;
        return least;
    }
    size_t rank = trace_loss_rank(learner);
    for (size_t i = 1; i < rank; i++)
        least += eigenvalues[i];
    /* A scatter has no negative eigenvalue but by round-off, which a huge feature makes large. */
    return least < 0 && learner->config.center == MATLUNCH_ON ? 0 : least;
}

static void trace_loss_charge(struct matlunch *learner, struct round *round, const double *along)
{
    const struct matlunch_config *config = &learner->config;
    const struct term *loss = &round->instance;
    round->linear_loss = loss->scale * values_dot(spectral_weights(learner), along, config->n);
    if (!learner->issued)
        round->loss = round->linear_loss;
    else if (config->space == MATLUNCH_CLASSICAL)
        round->loss = along[(size_t)*learner->issued];
    else
        round->loss = term_along(config, loss, learner->issued, learner->spare);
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
