/* The ranges that a monitor keeps its numbers in. Saved state is checked against the same ranges,
 * and no trial can take a number out of its range, so whatever is saved can be loaded. */
#ifndef MONITOR_RANGE_H
#define MONITOR_RANGE_H

#include <math.h>

#include "lib/base/ledger.h"

#define COUNT_LIMIT ((double)TRIAL_LIMIT) /* adding 1 to it changes nothing */
#define VALUE_LIMIT (10 * INPUT_LIMIT)    /* a reading, a difference of two, or a mean of those */
#define SCALE_FLOOR 1e-150                /* a standard deviation, whose square must be normal */
#define SCALE_LIMIT 1e110

/* NaN gives `low`. */
static inline double clamp(double value, double low, double high)
{
    return value > high ? high : value >= low ? value : low;
}

static inline double clip(double value, double limit)
{
    return clamp(value, -limit, limit);
}

static inline bool is_count(double value)
{
    return is_within(value, 0, COUNT_LIMIT);
}

static inline bool all_within(size_t count, const double *values, double limit)
{
    for (size_t i = 0; i < count; i++)
        if (!is_within(values[i], -limit, limit))
            return false;
    return true;
}

#endif
