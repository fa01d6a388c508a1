/* A learner's life, and its size. */
#include "lib/core/learner.h"

#include "lib/fields/distance.h"

#include <math.h>
#include <stdlib.h>

size_t side_length(const struct matlunch_config *config)
{
    bool tallies =
        config->space == MATLUNCH_CLASSICAL && rule_named(config->learner)->game->tallies;
    return tallies || config->center == MATLUNCH_ON ? config->n : 0;
}

size_t issued_length(const struct matlunch_config *config)
{
    if (!rule_named(config->learner)->issue)
        return 0;
    return config->space == MATLUNCH_CLASSICAL ? 1 : vector_length(config);
}

size_t frame_length(const struct matlunch_config *config)
{
    bool has_eigenvectors =
        config->space != MATLUNCH_CLASSICAL && rule_named(config->learner)->weights;
    return has_eigenvectors ? config->k * vector_length(config) : 0;
}

void side_advance(const struct matlunch *learner, const struct term *increment, double label,
                  double *side)
{
    if (!learner->side)
        return;
    const double *values = increment->values;
    if (learner->config.center == MATLUNCH_ON) {
        double mass = learner->keep * learner->ledger.mass + 1;
        for (size_t i = 0; i < learner->config.n; i++)
            side[i] = learner->side[i] + values[i] / mass;
    } else {
        for (size_t i = 0; i < learner->config.n; i++)
            side[i] = learner->keep * learner->side[i] + (values[i] - label) * (values[i] - label);
    }
}

bool learner_reserve(double **buffer, size_t doubles)
{
    if (!*buffer && doubles)
        *buffer = calloc(doubles, sizeof **buffer);
    return *buffer || !doubles;
}

static size_t workspace_length(const struct matlunch_config *config)
{
    const struct rule *rule = rule_named(config->learner);
    return rule->workspace ? rule->workspace(config) : 0;
}

struct matlunch *learner_allocate(const struct matlunch_config *config)
{
    struct matlunch *learner = calloc(1, sizeof *learner);
    if (!learner)
        return NULL;
    learner->config = *config;
    learner->rule = rule_named(config->learner);
    learner->keep = config->half_life > 0 ? exp2(-1 / config->half_life) : 1;
    if (learner->rule->engine->open(learner) &&
        learner_reserve(&learner->side, side_length(config)) &&
        learner_reserve(&learner->issued, issued_length(config)) &&
        learner_reserve(&learner->weights, config->n) &&
        learner_reserve(&learner->along, config->n) &&
        learner_reserve(&learner->vector, vector_length(config)) &&
        learner_reserve(&learner->spare, vector_length(config)) &&
        learner_reserve(&learner->workspace, workspace_length(config)))
        return learner;
    matlunch_free(learner);
    return NULL;
}

void matlunch_free(struct matlunch *learner)
{
    if (!learner)
        return;
    learner->rule->engine->close(learner);
    distance_free(learner->distance);
    double *buffers[] = {learner->side,   learner->issued,    learner->anchors, learner->weights,
                         learner->vector, learner->square,    learner->factor,  learner->frame,
                         learner->along,  learner->workspace, learner->spare};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        free(buffers[i]);
    free(learner);
}

size_t matlunch_memory_bound(const struct matlunch_config *config)
{
    bool centers = config->center == MATLUNCH_ON;
    const struct rule *rule = rule_named(config->learner);
    bool takes_squares = config->space != MATLUNCH_CLASSICAL && !centers &&
                         rule->game->trials & (1 << MATLUNCH_LOSS | 1 << MATLUNCH_MATRIX);
    size_t doubles = side_length(config) + issued_length(config) + 2 * frame_length(config) +
                     2 * config->n + 2 * vector_length(config) + workspace_length(config) +
                     (takes_squares ? matrix_length(config) : 0);
    return sizeof(struct matlunch) + doubles * sizeof(double) + rule->engine->memory_bound(config) +
           (centers ? distance_memory(config->n) : 0);
}

double matlunch_work_bound(const struct matlunch_config *config)
{
    const struct rule *rule = rule_named(config->learner);
    return rule->engine->work_bound(config) + (rule->work ? rule->work(config) : 0);
}

const struct matlunch_config *matlunch_config_of(const struct matlunch *learner)
{
    return &learner->config;
}

struct matlunch_totals matlunch_totals_of(const struct matlunch *learner)
{
    return ledger_totals(&learner->ledger);
}

size_t matlunch_history(const struct matlunch *learner, struct matlunch_point *points)
{
    return history_points(&learner->history, &learner->ledger, points);
}
