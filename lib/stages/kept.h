/* State that the rule or the fields write, and that these stages only keep. */
#ifndef STAGES_KEPT_H
#define STAGES_KEPT_H

#include "lib/stages/stage.h"

/* See player_own. */
extern const struct stage own_stage;

/* The draw that the next trial is charged to; in the classical space, an index. */
extern const struct stage draw_stage;

/* The k components that an update last returned, which the next ones continue. */
extern const struct stage anchors_stage;

#endif
