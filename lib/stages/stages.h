/* All of a player's stages together. */
#ifndef STAGES_STAGES_H
#define STAGES_STAGES_H

#include "lib/stages/stage.h"

/* Bytes: in memory, and at most in saved state or a record. */
size_t stages_memory(const struct rule *rule, const struct matlunch_config *config);
size_t stages_stored_bound(const struct rule *rule, const struct matlunch_config *config);

/* False without memory. Call stages_close either way. */
bool stages_open(struct player *player);
void stages_close(struct player *player);

enum matlunch_status stages_admit(struct player *player, struct round *round,
                                  struct matlunch_error *error);
void stages_follow(struct player *player, const struct round *round);

/* For a record, only those that changed in the last round. */
void stages_save(const struct player *player, bool is_record, struct writer *writer);

/* Takes their sections, and says whether those are sound and none that is needed is absent. */
bool stages_check(const struct player *player, struct sections *sections);

/* For when the sum has changed outside a round. */
void stages_drop_caches(struct player *player);

/* After stages_check. It drops the caches. */
void stages_load(struct player *player, struct sections *sections);

#endif
