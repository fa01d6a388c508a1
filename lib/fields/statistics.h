/* What a centred player knows of its rows. */
#ifndef FIELDS_STATISTICS_H
#define FIELDS_STATISTICS_H

#include "lib/core/player.h"

void statistics_mean(struct player *player, double *mean);
void statistics_covariance(struct player *player, double *matrix);

/* The doubles in the player's `axes`. */
size_t statistics_axes_length(const struct matlunch_config *config);

/* Writes each row's projection, and leaves the components in `axes`. */
enum matlunch_status statistics_project(struct player *player, const struct round *round,
                                        const struct matlunch_report *report,
                                        struct matlunch_error *error);

#endif
