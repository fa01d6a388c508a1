/* Experts that are stuck at zero. On a series that is mostly zeros such a one wins nearly every
 * trial, and the rules clip its rare large misses. So those are added up here, in full. */
#ifndef BLEND_ZEROS_H
#define BLEND_ZEROS_H

#include "lib/blend/experts.h"

/* Whether x is one more zero in a run that has cost more than the others' forecasts would have. */
static inline bool zeros_are_stuck(const struct expert *expert, double x)
{
    return x == 0 && expert->zeros_cost > 0;
}

/* Learns from columns.given and columns.admitted, and overwrites columns.spare. */
void zeros_learn(struct experts *experts, double y, double quantile);

bool zeros_are_sound(const struct experts *experts);

#endif
