/* The outlier rule. The state is the largest distance of any trial so far, which is never
 * forgotten. A trial's distance is |x - mean| if centred, and among forecasts the largest
 * |x_i - y|. */
#ifndef STAGES_OUTLIERS_H
#define STAGES_OUTLIERS_H

#include "lib/stages/stage.h"

extern const struct stage outliers_stage;

/* The state. Where none was saved, a stand-in from the totals. */
double outliers_reach(struct player *player);

#endif
