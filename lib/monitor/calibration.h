/* Choosing the surprises that the threshold is fitted to.
 *
 * A threshold fitted to quiet rows alone would sink, and one fitted to faults would hide the next.
 * So surprises wait while they are above the median. When they come down, the whole excursion
 * counts, unless its alarm was too long or too high to have been a false one. */
#ifndef MONITOR_CALIBRATION_H
#define MONITOR_CALIBRATION_H

#include <stdint.h>

#include "lib/monitor/threshold.h"

/* Saved byte for byte, and all zeros at first. */
struct calibration {
    struct histogram healthy;
    struct histogram excursion;
    double median;     /* of the healthy surprises, at the last renewal */
    uint64_t is_fault; /* the excursion */
};

/* Takes a surprise after the baseline. `alarm_rows` includes its own row, and is 0 if it is quiet.
 */
void calibration_add(struct calibration *calibration, double surprise, double threshold,
                     uint64_t alarm_rows);

/* Counts the excursion or drops it, and starts another. */
void calibration_end_excursion(struct calibration *calibration);

bool calibration_is_sound(const struct calibration *calibration);

#endif
