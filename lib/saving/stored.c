#include "lib/saving/stored.h"

#include <math.h>

#define UNIT_TOLERANCE 1e-6

bool stored_ledger_is_sound(const struct matlunch_config *config, const struct ledger *ledger)
{
    return ledger_is_sound(ledger, config) &&
           !(rule_named(config->learner)->ends_at_horizon && ledger->t > config->horizon);
}

bool stored_side_is_sound(const struct matlunch_config *config, const double *side)
{
    double limit = config->center == MATLUNCH_ON ? 2 * INPUT_LIMIT : TOTAL_LIMIT;
    return values_peak(side, side_length(config)) <= limit;
}

size_t stored_vectors_size(const struct matlunch_config *config, bool has_anchors)
{
    return (issued_length(config) + (has_anchors ? frame_length(config) : 0)) * sizeof(double);
}

static bool is_unit_vector(const char *bytes, size_t length)
{
    double square = 0;
    for (size_t i = 0; i < length; i++) {
        double value;
        bytes = stored_get(bytes, &value, sizeof value);
        square += value * value;
    }
    return fabs(square - 1) <= UNIT_TOLERANCE;
}

static bool is_index(const char *bytes, size_t n)
{
    double index;
    stored_get(bytes, &index, sizeof index);
    return index >= 0 && index < (double)n && index == floor(index);
}

bool stored_vectors_are_sound(const struct matlunch_config *config, bool has_anchors,
                              const char *bytes)
{
    if (has_anchors && !frame_length(config))
        return false;
    if (config->space == MATLUNCH_CLASSICAL)
        return !issued_length(config) || is_index(bytes, config->n);
    size_t size = stored_vectors_size(config, has_anchors);
    for (size_t offset = 0; offset < size; offset += vector_length(config) * sizeof(double))
        if (!is_unit_vector(bytes + offset, vector_length(config)))
            return false;
    return true;
}

char *stored_put_vectors(const struct matlunch *learner, bool has_anchors, char *cursor)
{
    const struct matlunch_config *config = &learner->config;
    if (learner->issued)
        cursor = stored_put(cursor, learner->issued, issued_length(config) * sizeof(double));
    if (has_anchors)
        cursor = stored_put(cursor, learner->anchors, frame_length(config) * sizeof(double));
    return cursor;
}

const char *stored_get_vectors(struct matlunch *learner, bool has_anchors, const char *cursor)
{
    const struct matlunch_config *config = &learner->config;
    if (learner->issued)
        cursor = stored_get(cursor, learner->issued, issued_length(config) * sizeof(double));
    if (has_anchors) {
        cursor = stored_get(cursor, learner->anchors, frame_length(config) * sizeof(double));
        learner->has_anchors = true;
    }
    return cursor;
}

bool stored_steps_are_small(const struct matlunch_config *config)
{
    return rule_named(config->learner)->game->scales_x || config_requires_range(config);
}
