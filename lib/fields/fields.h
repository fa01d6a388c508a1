/* The fields that a player can give, and how it computes each. */
#ifndef FIELDS_FIELDS_H
#define FIELDS_FIELDS_H

#include "lib/core/player.h"

/* The family's `obstacle`. */
const char *fields_obstacle(const struct learner_type *type, const struct matlunch_config *config,
                            enum matlunch_field field);

bool fields_need_spectrum(const struct player *player, const struct matlunch_report *report);

/* Allocates what fields_write will need, so that it cannot fail. */
enum matlunch_status fields_reserve(struct player *player, const struct matlunch_report *report);

/* Writes the wanted fields that describe the round's trial. Call it before learning. */
enum matlunch_status fields_describe(struct player *player, const struct round *round,
                                     const struct matlunch_report *report,
                                     struct matlunch_error *error);

/* Writes the wanted fields of the prediction. */
void fields_write(struct player *player, const struct matlunch_report *report);

/* After an update: keeps the components that it returned or projected on, so that the next ones
 * continue their signs. */
void fields_anchor(struct player *player, const struct matlunch_report *report);

#endif
