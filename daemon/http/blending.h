/* What the dashboard shows of a session that blends forecasts: a blend, or classical eg. */
#ifndef HTTP_BLENDING_H
#define HTTP_BLENDING_H

#include "protocol/model.h"

bool blends_forecasts(const struct matlunch_config *config);

/* The most bytes that blending_to_json allocates besides its result. */
size_t blending_memory(const struct matlunch_config *config);

/* `report` has the weights. NULL without memory. An expert is {name, weight, trials, loss,
 * blend_loss}, as in a blend's stats.
 *
 *   experts     the heaviest, in order
 *   best        the one whose loss is least against the blend's on the same trials, of those with
 *               at least half as many trials as any other; null if none has had a trial
 *   total_loss  the blend's
 *   mean_loss   the plain mean's; null for eg */
json_t *blending_to_json(const struct model *model, const struct matlunch_report *report);

#endif
