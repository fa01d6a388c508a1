/* A stage is a step of a round, before or after the engine, with an array of doubles as its state.
 * That array is allocated, saved, journalled and loaded for it. */
#ifndef STAGES_STAGE_H
#define STAGES_STAGE_H

#include "lib/core/player.h"

#include <string.h>

/* Only `length` is required, and `is_sound` if there is a section. */
struct stage {
    const char *section; /* NULL for a cache, which reserves its own values when first needed */
    bool is_optional;    /* it starts unset, and so it is if its section is absent */

    /* The doubles in its state; 0 if this player has no use for it. */
    size_t (*length)(const struct rule *rule, const struct matlunch_config *config);

    /* Whether `length` stored doubles are safe to carry on from. They need no alignment. */
    bool (*is_sound)(const struct player *player, const char *stored, size_t length);

    /* Before the engine: refuses the round or changes its instance, and changes no state. */
    enum matlunch_status (*admit)(struct player *player, struct round *round,
                                  struct matlunch_error *error);

    /* Once the sum has changed, and before the ledger counts the round. */
    void (*follow)(struct player *player, const struct round *round, double *values);
};

static inline double stored_at(const char *stored, size_t i)
{
    double value;
    memcpy(&value, stored + i * sizeof value, sizeof value);
    return value;
}

/* An `is_sound` for totals and sizes, which are never negative. */
static inline bool stored_sizes_are_sound(const struct player *player, const char *stored,
                                          size_t length)
{
    (void)player;
    for (size_t i = 0; i < length; i++)
        if (!(stored_at(stored, i) >= 0 && stored_at(stored, i) <= TOTAL_LIMIT))
            return false;
    return true;
}

/* For a stage that is written outside `follow`. */
static inline void stage_note_change(struct player *player, enum stage_id id)
{
    player->stages[id].is_set = player->stages[id].has_changed = true;
}

static inline void stage_write(struct player *player, enum stage_id id, const double *values)
{
    memcpy(player->stages[id].values, values, player->stages[id].length * sizeof *values);
    stage_note_change(player, id);
}

#endif
