/* Tests on a run of one sensor's values, for use before there is a model to judge them. */
#ifndef MONITOR_SCREEN_H
#define MONITOR_SCREEN_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* Discounted sums over a sensor's glitches: its stretches of garbage, or brief bursts. */
struct glitches {
    double count;
    double log_lengths;
};

static inline void glitches_add(struct glitches *glitches, double length)
{
    glitches->count++;
    glitches->log_lengths += log(fmax(length, 1));
}

/* Sorts the values, and gives the one at index floor(share (count - 1)). */
double screen_quantile(double *values, size_t count, double share);

/* Turns garbage into gaps (NaN), adds 1 to marks[row] for each such value, and adds the stretches
 * that they form to `glitches`. Garbage is far outside the bulk of the values, or a brief spike far
 * from both its neighbours. `scratch` holds 2 count numbers. */
void screen_garbage(double *values, size_t count, struct glitches *glitches, double *marks,
                    double *scratch);

/* Whether the values rise, and fall only by resets that undo many rises. */
bool screen_is_counter(const double *values, size_t count);

#endif
