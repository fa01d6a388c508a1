/* The recent surprises, for drawing: of each span of trials, the one that was highest against its
 * threshold. So no alarm is thinned away. */
#ifndef MONITOR_PEAKS_H
#define MONITOR_PEAKS_H

#include "lib/matlunch.h"

/* Saved byte for byte, and all zeros at first. */
struct peaks {
    uint64_t doublings; /* a span has 2^doublings trials */
    uint64_t count;
    struct matlunch_surprise list[MATLUNCH_HISTORY_LIMIT]; /* oldest first */
};

/* When the list is full, spans double until it covers `reach` trials. Then the oldest is dropped.
 */
void peaks_note(struct peaks *peaks, struct matlunch_surprise point, uint64_t reach);

bool peaks_are_sound(const struct peaks *peaks, uint64_t t);

#endif
