#include "lib/stages/kept.h"

#include <math.h>

#define UNIT_TOLERANCE 1e-6

static bool vectors_are_sound(const struct player *player, const char *stored, size_t length)
{
    const struct matlunch_config *config = player->config;
    if (config->space == MATLUNCH_CLASSICAL) {
        double index = stored_at(stored, 0);
        return index >= 0 && index < (double)config->n && index == floor(index);
    }
    for (size_t first = 0; first < length; first += vector_length(config)) {
        double square = 0;
        for (size_t i = first; i < first + vector_length(config); i++)
            square += stored_at(stored, i) * stored_at(stored, i);
        if (!(fabs(square - 1) <= UNIT_TOLERANCE))
            return false;
    }
    return true;
}

static size_t own_length(const struct rule *rule, const struct matlunch_config *config)
{
    (void)config;
    return rule->state_length;
}

static size_t draw_length(const struct rule *rule, const struct matlunch_config *config)
{
    if (!rule->issue)
        return 0;
    return config->space == MATLUNCH_CLASSICAL ? 1 : vector_length(config);
}

const struct stage own_stage = {
    .section = "rule",
    .is_optional = true,
    .length = own_length,
    .is_sound = stored_sizes_are_sound,
};

const struct stage draw_stage = {
    .section = "draw",
    .length = draw_length,
    .is_sound = vectors_are_sound,
};

const struct stage anchors_stage = {
    .section = "anchors",
    .is_optional = true,
    .length = frame_length,
    .is_sound = vectors_are_sound,
};
