/* Scaling and centring. The state is the running mean m of x/scale. A row becomes x/scale - m with
 * the factor N/(N + 1), which is what it adds to the scatter about the mean (Welford). */
#ifndef STAGES_CENTRE_H
#define STAGES_CENTRE_H

#include "lib/stages/stage.h"

extern const struct stage centre_stage;

static inline const double *centre_mean(const struct player *player)
{
    return player->stages[STAGE_CENTRE].values;
}

enum {
    CHUNK_ROWS = 32
};

/* Writes x/scale - m for up to CHUNK_ROWS of the round's rows, from `first` on, with m as it was
 * before the whole round. Returns their number. */
size_t centre_deviations(const struct player *player, const struct round *round, size_t first,
                         double *deviations);

#endif
