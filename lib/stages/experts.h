/* Each expert's total of (x - y)^2, in a classical game of forecasts. */
#ifndef STAGES_EXPERTS_H
#define STAGES_EXPERTS_H

#include "lib/stages/stage.h"

extern const struct stage experts_stage;

static inline const double *experts_losses(const struct player *player)
{
    return player->stages[STAGE_EXPERTS].values;
}

#endif
