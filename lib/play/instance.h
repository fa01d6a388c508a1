/* From a caller's trial to the instance that a game is played on. */
#ifndef PLAY_INSTANCE_H
#define PLAY_INSTANCE_H

#include "lib/core/player.h"

/* The instance's values are the trial's own if it is a square matrix that needs no change, and
 * otherwise the round's. For a block, the instance is the first row until block_assemble. */
enum matlunch_status instance_take(struct matlunch *learner, const struct matlunch_trial *trial,
                                   struct round *round, struct matlunch_error *error);

/* Refuses an instance outside the rule's range, or sets the round's `strays`. */
enum matlunch_status instance_check_range(struct player *player, const struct matlunch_trial *trial,
                                          struct round *round, struct matlunch_error *error);

#endif
