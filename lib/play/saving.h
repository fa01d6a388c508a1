/* A player's sections. Saved state has the stages and the sum. A record has the stages that changed
 * and the increment, so replaying it runs no rule. docs/library.md gives the layouts. */
#ifndef PLAY_SAVING_H
#define PLAY_SAVING_H

#include "lib/core/player.h"

/* The section "term". The section "values" goes with it. */
struct stored_term {
    double scale;
    uint32_t kind;  /* an enum term_kind */
    uint32_t index; /* or a block's rows */
};

/* The bytes in the section "values"; for a block, those of each row. */
size_t stored_values_size(const struct matlunch_config *config, enum term_kind kind);

/* The largest entry that the sum of t trials can have. */
double player_entry_limit(const struct player *player, uint64_t t);

/* Reads saved state into a new player. */
enum matlunch_status player_load(struct player *player, struct sections *saved,
                                 struct matlunch_error *error);

/* Writes the record of the round just learned, and returns its size. */
size_t player_record(const struct matlunch *learner, const struct term *increment, void *record);

/* The family's functions. */
size_t player_state_bound(const struct learner_type *type, const struct matlunch_config *config);
size_t player_record_bound(const struct learner_type *type, const struct matlunch_config *config,
                           enum matlunch_trial_kind kind);
void player_save(const struct matlunch *learner, struct writer *writer);
enum matlunch_status player_replay(struct matlunch *learner, struct sections *record,
                                   const struct ledger *next, struct matlunch_error *error);

#endif
