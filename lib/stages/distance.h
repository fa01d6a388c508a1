/* The Mahalanobis distance of a trial from the mean of a centred player. */
#ifndef STAGES_DISTANCE_H
#define STAGES_DISTANCE_H

#include "lib/stages/stage.h"

/* A cache of the scatter's Cholesky factor. It follows the sum in O(n^2) if a distance was asked
 * for lately, and otherwise goes stale. */
extern const struct stage distance_stage;

/* Writes each row's distance, contributions and blame, as the report wants them. */
enum matlunch_status distance_describe(struct player *player, const struct round *round,
                                       const struct matlunch_report *report,
                                       struct matlunch_error *error);

#endif
