/* From readings to the values that are watched. A counter's value is its rise per row, since its
 * level never comes back. Any other sensor's value is its reading. */
#ifndef MONITOR_COUNTER_H
#define MONITOR_COUNTER_H

#include "lib/monitor/range.h"

/* Saved byte for byte. All zeros is a sensor that is no counter. */
struct counter {
    uint64_t is_counter;
    uint64_t fell;   /* to its last reading */
    double last;     /* reading */
    double age;      /* of that reading in rows, by the next row; 0 if there is none */
    double shortest; /* of the intervals between readings; 0 if there is none */
};

/* NaN for a gap, and for a counter's reading that gives no fair rise: its first, one that follows a
 * missed reading, and a reset, which is a fall that follows no other. */
static inline double counter_value(const struct counter *counter, double reading)
{
    if (isnan(reading) || !counter->is_counter)
        return reading;
    if (!counter->age || counter->age >= 2 * counter->shortest ||
        (reading < counter->last && !counter->fell))
        return NAN;
    return clip((reading - counter->last) / counter->age, INPUT_LIMIT);
}

/* The reading that would have this value. */
static inline double counter_reading(const struct counter *counter, double value)
{
    return counter->is_counter ? counter->last + counter->age * value : value;
}

static inline void counter_advance(struct counter *counter, double reading)
{
    if (isnan(reading)) {
        counter->age += counter->age > 0;
    } else {
        counter->fell = counter->age && reading < counter->last;
        if (!counter->shortest || counter->age < counter->shortest)
            counter->shortest = counter->age;
        counter->last = reading;
        counter->age = 1;
    }
}

static inline bool counter_is_sound(const struct counter *counter)
{
    return counter->is_counter <= 1 && fabs(counter->last) <= INPUT_LIMIT &&
           is_count(counter->shortest) &&
           (counter->age == 0 || is_within(counter->age, 1, COUNT_LIMIT));
}

#endif
