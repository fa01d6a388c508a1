/* Measures of size that a few wild values cannot move far. */
#ifndef BLEND_ENVELOPE_H
#define BLEND_ENVELOPE_H

#include "lib/base/ledger.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reorders the values so that values[rank] has none larger before it and none smaller after it, and
 * returns it. It takes O(count) on average. */
double select_rank(double *values, size_t count, size_t rank);

/* The lower of the two, if `count` is even. It reorders the values. */
static inline double lower_median(double *values, size_t count)
{
    return select_rank(values, count, (count - 1) / 2);
}

enum {
    ENVELOPE_WINDOW = 16,
    ENVELOPE_SETTLING = 5, /* up to this many errors, the peak is twice their median */
};

/* The size of the largest ordinary errors. One error can at most double it, but half a window of
 * them carries it to any level. */
struct envelope {
    uint64_t count; /* of errors other than 0 */
    double peak;    /* 0 until there is one */
    double recent[ENVELOPE_WINDOW];
};

/* The peak is left at no more than `headroom` times the largest error in the window. */
void envelope_note(struct envelope *envelope, double error, double headroom);

bool envelope_is_sound(const struct envelope *envelope, uint64_t t);

#endif
