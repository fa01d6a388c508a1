#include "lib/play/pair.h"

#include "lib/play/family.h"
#include "lib/stages/centre.h"

#include <math.h>
#include <stdlib.h>

/* A comparison takes three matrices and a sum of its own, three decompositions and an SVD. */
struct matlunch_cost matlunch_pair_cost(const struct matlunch_config *config)
{
    double length = (double)vector_length(config);
    size_t doubles = 3 * matrix_length(config) + (config->k + 2) * vector_length(config);
    bool classical = config->space == MATLUNCH_CLASSICAL;
    doubles += classical ? 0 : 100 * vector_length(config); /* LAPACK's workspace */
    return (struct matlunch_cost){
        .memory = doubles * sizeof(double) + sum_memory_bound(config->space, config->n),
        .work = classical ? length * (100 + 10 * (double)config->k)
                          : 50 * length * length * (double)config->n,
    };
}

static enum matlunch_status check_fit(const char *verb, const struct matlunch *learner,
                                      const struct matlunch *other, struct matlunch_error *error)
{
    const struct matlunch *both[] = {learner, other};
    for (int i = 0; i < 2; i++)
        if (both[i]->type->family != &rule_family || !rule_is_additive(rule_of(both[i]->type)))
            return REFUSE(
                error, MATLUNCH_INVALID,
                "%s is for laplace, kt, last-step-minimax, hedge, ftl and pca, and %s is %s", verb,
                i ? "the other session" : "this session", both[i]->config.learner);
    const struct matlunch_config *own = &learner->config, *given = &other->config;
    if (own->n != given->n)
        return REFUSE(error, MATLUNCH_INVALID,
                      "cannot %s: n is %zu here and %zu in the other session", verb, own->n,
                      given->n);
    if (own->space != given->space)
        return REFUSE(error, MATLUNCH_INVALID, "cannot %s: the two sessions differ in space", verb);
    if ((own->center == MATLUNCH_ON) != (given->center == MATLUNCH_ON))
        return REFUSE(error, MATLUNCH_INVALID,
                      "cannot %s: only one of the two sessions has center true", verb);
    return MATLUNCH_OK;
}

static size_t index_in_other(const size_t *order, size_t i)
{
    return order ? order[i] : i;
}

/* `seen` holds n zeros. */
static bool is_permutation(const size_t *order, size_t n, double *seen)
{
    for (size_t i = 0; order && i < n; i++)
        if (order[i] >= n || seen[order[i]]++ > 0)
            return false;
    return true;
}

static double scale_of(const struct player *player, size_t i)
{
    return player->config->scale ? player->config->scale[i] : 1;
}

static void convert(struct pair *pair, const size_t *order)
{
    const struct matlunch_config *config = pair->player->config;
    size_t n = config->n, width = number_length(config);
    double *ratios = pair->shift; /* until the sum is converted */
    for (size_t i = 0; i < n; i++) {
        ratios[i] = scale_of(pair->other, index_in_other(order, i)) / scale_of(pair->player, i);
        pair->stretch = fmax(pair->stretch, ratios[i]);
    }
    sum_entries(pair->other->sum, pair->spare);
    for (size_t i = 0; i < n; i++) {
        size_t row = index_in_other(order, i);
        if (config->space == MATLUNCH_CLASSICAL) {
            pair->sum[i] = pair->spare[row];
            continue;
        }
        for (size_t j = 0; j < n; j++)
            for (size_t part = 0; part < width; part++)
                pair->sum[(i * n + j) * width + part] =
                    pair->spare[(row * n + index_in_other(order, j)) * width + part] *
                    (ratios[i] * ratios[j]);
    }
    double before = 0, after = 0;
    for (size_t i = 0; centre_mean(pair->player) && i < n; i++) {
        before += pair->spare[index_in_other(order, i) * (n + 1)];
        after += pair->sum[i * (n + 1)];
    }
    pair->growth = before > 0 ? after / before : 1;
    const double *own = centre_mean(pair->player), *given = centre_mean(pair->other);
    for (size_t i = 0; i < n; i++)
        pair->shift[i] = own ? given[index_in_other(order, i)] * ratios[i] - own[i] : 0;
}

enum matlunch_status pair_open(struct pair *pair, const char *verb, struct matlunch *learner,
                               struct matlunch *other, const size_t *order,
                               struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    *pair = (struct pair){.player = player_of(learner), .other = player_of(other)};
    enum matlunch_status status = check_fit(verb, learner, other, error);
    if (status)
        return status;
    if (!reserve_doubles(&pair->sum, matrix_length(config)) ||
        !reserve_doubles(&pair->spare, matrix_length(config)) ||
        !reserve_doubles(&pair->shift, config->n))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    if (!is_permutation(order, config->n, pair->shift))
        return REFUSE(error, MATLUNCH_INVALID, "order must hold each index from 0 to n - 1 once");
    convert(pair, order);
    if (values_peak(pair->sum, matrix_length(config)) > ENTRY_LIMIT ||
        values_peak(pair->shift, config->n) > 4 * INPUT_LIMIT)
        return REFUSE(
            error, MATLUNCH_NUMERICAL,
            "cannot %s: in this session's scale, the other's rows are past the limit of 1e100",
            verb);
    return MATLUNCH_OK;
}

void pair_close(struct pair *pair)
{
    free(pair->sum);
    free(pair->spare);
    free(pair->shift);
}
