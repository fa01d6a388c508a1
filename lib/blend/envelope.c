#include "lib/blend/envelope.h"

#include "lib/base/rng.h"

#include <float.h>
#include <math.h>

#define PEAK_DECAY 0.997 /* for each error */

/* Hoare's selection. The pivots are drawn, so that no natural order of the values is slow. */
double select_rank(double *values, size_t count, size_t rank)
{
    struct rng rng = rng_for(0, count, RNG_SOLVER);
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1;
    while (low < high) {
        double pivot = values[low + (ptrdiff_t)(rng_uniform(&rng) * (double)(high - low))];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                double moved = values[left];
                values[left++] = values[right];
                values[right--] = moved;
            }
        }
        if (right < (ptrdiff_t)rank)
            low = left;
        if ((ptrdiff_t)rank < left)
            high = right;
    }
    return values[rank];
}

static size_t window_length(const struct envelope *envelope)
{
    return envelope->count < ENVELOPE_WINDOW ? envelope->count : ENVELOPE_WINDOW;
}

void envelope_note(struct envelope *envelope, double error, double headroom)
{
    double size = fabs(error);
    if (size == 0)
        return;
    envelope->recent[envelope->count++ % ENVELOPE_WINDOW] = size;

    struct envelope copy = *envelope;
    size_t length = window_length(envelope);
    double median = lower_median(copy.recent, length), largest = 0;
    for (size_t i = 0; i < length; i++)
        largest = fmax(largest, copy.recent[i]);

    double peak = fmax(fmax(PEAK_DECAY * copy.peak, fmin(size, 2 * copy.peak)), median);
    envelope->peak = fmin(copy.count <= ENVELOPE_SETTLING ? 2 * median : peak, headroom * largest);
}

bool envelope_is_sound(const struct envelope *envelope, uint64_t t)
{
    for (size_t i = 0; i < window_length(envelope); i++)
        if (!is_within(envelope->recent[i], DBL_TRUE_MIN, 2 * INPUT_LIMIT))
            return false;
    return envelope->count <= t &&
           (envelope->count ? is_within(envelope->peak, DBL_TRUE_MIN, 4 * INPUT_LIMIT)
                            : envelope->peak == 0);
}
