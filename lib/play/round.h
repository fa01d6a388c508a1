/* Playing: the one path that every trial of every player takes. These are the family's functions.
 */
#ifndef PLAY_ROUND_H
#define PLAY_ROUND_H

#include "lib/core/player.h"

/* Makes a new player's first bound and draw. */
enum matlunch_status round_start(struct player *player);

enum matlunch_status round_update(struct matlunch *learner, const struct matlunch_trial *trial,
                                  struct matlunch_report *report, struct matlunch_error *error);
enum matlunch_status round_score(struct matlunch *learner, const struct matlunch_trial *trial,
                                 struct matlunch_report *report, struct matlunch_error *error);
enum matlunch_status round_predict(struct matlunch *learner, struct matlunch_report *report,
                                   struct matlunch_error *error);

#endif
