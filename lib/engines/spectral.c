#include "lib/engines/spectral.h"

#include <math.h>

const double *spectral_weights(struct matlunch *learner)
{
    if (!learner->has_weights)
        learner->rule->weights(learner, sum_eigenvalues(learner->sum), learner->weights);
    learner->has_weights = true;
    return learner->weights;
}

const double *spectral_density(struct matlunch *learner)
{
    const double *weights = spectral_weights(learner);
    if (!learner->rule->game->discards)
        return weights;
    for (size_t i = 0; i < learner->config.n; i++)
        learner->along[i] = fmax(1 - weights[i], 0) / (double)learner->config.k;
    return learner->along;
}

/* A classical total is as accurate as its own size allows, an eigenvalue as the largest one's. */
double spectral_resolution(const struct matlunch_config *config, const double *eigenvalues,
                           double pivot)
{
    if (config->space == MATLUNCH_CLASSICAL)
        return TIE_TOLERANCE * fabs(pivot);
    return TIE_TOLERANCE * fmax(fabs(eigenvalues[0]), fabs(eigenvalues[config->n - 1]));
}

static size_t spectral_memory_bound(const struct matlunch_config *config)
{
    bool factorises = config_checks_range(config) && config->space != MATLUNCH_CLASSICAL &&
                      config->center != MATLUNCH_ON;
    return sum_memory_bound(config->space, config->n) +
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

static bool spectral_open(struct matlunch *learner)
{
    learner->sum = sum_new(learner->config.space, learner->config.n);
    return learner->sum != NULL;
}

static void spectral_close(struct matlunch *learner)
{
    sum_free(learner->sum);
}

void spectral_pack(struct matlunch *learner, void *packed)
{
    sum_pack(learner->sum, packed);
}

bool spectral_unpack(struct matlunch *learner, const void *packed)
{
    return sum_unpack(learner->sum, packed);
}

void spectral_accumulate(struct matlunch *learner, const struct term *increment)
{
    sum_accumulate(learner->sum, learner->keep, increment);
}

static enum matlunch_status spectral_prepare(struct matlunch *learner, bool needs_spectrum)
{
    (void)needs_spectrum;
    if (!sum_is_diagonalised(learner->sum))
        learner->has_weights = false;
    return sum_diagonalise(learner->sum);
}

static enum matlunch_status spectral_check_range(struct matlunch *learner, const struct term *loss,
                                                 bool *inside)
{
    if (!learner_reserve(&learner->factor, matrix_length(&learner->config)))
        return MATLUNCH_NO_MEMORY;
    *inside = term_is_in_range(&learner->config, loss, learner->factor);
    return MATLUNCH_OK;
}

static enum matlunch_status spectral_charge(struct matlunch *learner, struct round *round,
                                            struct matlunch_error *error)
{
    const struct rule *rule = learner->rule;
    if (rule->game->admit) {
        enum matlunch_status status = rule->game->admit(learner, round, error);
        if (status)
            return status;
    }
    sum_weigh(learner->sum, &round->instance, learner->along);
    rule->game->charge(learner, round, learner->along);
    if (rule->before)
        rule->before(learner, round, sum_eigenvalues(learner->sum));
    return MATLUNCH_OK;
}

static enum matlunch_status spectral_add(struct matlunch *learner, const struct round *round)
{
    return sum_add(learner->sum, learner->keep, &round->increment);
}

static void spectral_settle(struct matlunch *learner, const struct round *round)
{
    const double *eigenvalues = sum_eigenvalues(learner->sum);
    learner->ledger.best_loss = learner->rule->game->best_loss(learner, eigenvalues);
    if (learner->rule->after)
        learner->rule->after(learner, round, eigenvalues);
}

const struct engine spectral_engine = {
    .memory_bound = spectral_memory_bound,
    .work_bound = spectral_work_bound,
    .open = spectral_open,
    .close = spectral_close,
    .pack = spectral_pack,
    .unpack = spectral_unpack,
    .accumulate = spectral_accumulate,
    .prepare = spectral_prepare,
    .check_range = spectral_check_range,
    .charge = spectral_charge,
    .add = spectral_add,
    .settle = spectral_settle,
};
