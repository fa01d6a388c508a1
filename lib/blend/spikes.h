/* Follows experts that have foreseen spikes. Where outcomes are mostly zero, a few trials hold
 * nearly all the loss, and the guard and the rules, which limit what one trial can teach, favour
 * an expert that always says zero. */
#ifndef BLEND_SPIKES_H
#define BLEND_SPIKES_H

#include "lib/blend/guard.h"

/* Moves `mixed` toward each believed expert that calls a spike, and widens the range to it. */
double spikes_forecast(const struct experts *experts, double mixed, struct range *range);

/* Learns from any outcome, wild or not: nobody foresees garbage, so it earns no belief. */
void spikes_learn(struct experts *experts, double mixed, double y, double quantile);

bool spikes_are_sound(const struct experts *experts);

#endif
