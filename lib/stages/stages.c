#include "lib/stages/stages.h"

#include "lib/stages/centre.h"
#include "lib/stages/distance.h"
#include "lib/stages/experts.h"
#include "lib/stages/kept.h"
#include "lib/stages/outliers.h"

#include <stdlib.h>

static const struct stage *const stages[STAGE_COUNT] = {
    [STAGE_CENTRE] = &centre_stage,   [STAGE_OUTLIERS] = &outliers_stage,
    [STAGE_EXPERTS] = &experts_stage, [STAGE_DISTANCE] = &distance_stage,
    [STAGE_OWN] = &own_stage,         [STAGE_DRAW] = &draw_stage,
    [STAGE_ANCHORS] = &anchors_stage,
};

size_t stages_memory(const struct rule *rule, const struct matlunch_config *config)
{
    size_t length = 0;
    for (int id = 0; id < STAGE_COUNT; id++)
        length += stages[id]->length(rule, config);
    return length * sizeof(double);
}

size_t stages_stored_bound(const struct rule *rule, const struct matlunch_config *config)
{
    size_t size = 0;
    for (int id = 0; id < STAGE_COUNT; id++) {
        size_t length = stages[id]->section ? stages[id]->length(rule, config) : 0;
        size += length ? SECTION_OVERHEAD + length * sizeof(double) : 0;
    }
    return size;
}

bool stages_open(struct player *player)
{
    for (int id = 0; id < STAGE_COUNT; id++) {
        struct stage_state *state = &player->stages[id];
        state->length = stages[id]->length(player->rule, player->config);
        if (!stages[id]->section || !state->length)
            continue;
        state->is_set = !stages[id]->is_optional;
        if (!reserve_doubles(&state->values, state->length))
            return false;
    }
    return true;
}

void stages_close(struct player *player)
{
    for (int id = 0; id < STAGE_COUNT; id++)
        free(player->stages[id].values);
}

enum matlunch_status stages_admit(struct player *player, struct round *round,
                                  struct matlunch_error *error)
{
    enum matlunch_status status = MATLUNCH_OK;
    for (int id = 0; id < STAGE_COUNT && !status; id++)
        if (player->stages[id].length && stages[id]->admit)
            status = stages[id]->admit(player, round, error);
    return status;
}

void stages_follow(struct player *player, const struct round *round)
{
    for (int id = 0; id < STAGE_COUNT; id++) {
        struct stage_state *state = &player->stages[id];
        state->has_changed = state->values && stages[id]->follow;
        if (state->has_changed)
            stages[id]->follow(player, round, state->values);
    }
}

void stages_save(const struct player *player, bool is_record, struct writer *writer)
{
    for (int id = 0; id < STAGE_COUNT; id++) {
        const struct stage_state *state = &player->stages[id];
        if (stages[id]->section && state->is_set && (state->has_changed || !is_record))
            writer_put(writer, stages[id]->section, state->values, state->length * sizeof(double));
    }
}

bool stages_check(const struct player *player, struct sections *sections)
{
    for (int id = 0; id < STAGE_COUNT; id++) {
        size_t length = player->stages[id].length;
        if (!stages[id]->section)
            continue;
        const struct section *section = sections_take(sections, stages[id]->section);
        if (section ? !length || section->size != length * sizeof(double) ||
                          !stages[id]->is_sound(player, section->bytes, length)
                    : length && !stages[id]->is_optional)
            return false;
    }
    return true;
}

void stages_drop_caches(struct player *player)
{
    for (int id = 0; id < STAGE_COUNT; id++)
        if (!stages[id]->section)
            player->stages[id].is_set = false;
}

void stages_load(struct player *player, struct sections *sections)
{
    stages_drop_caches(player);
    for (int id = 0; id < STAGE_COUNT; id++) {
        struct stage_state *state = &player->stages[id];
        const char *name = stages[id]->section;
        if (name && sections_take(sections, name))
            state->is_set =
                sections_copy(sections, name, state->values, state->length * sizeof(double));
    }
}
