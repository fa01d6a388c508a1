#include "lib/monitor/peaks.h"

#include <math.h>
#include <string.h>

enum {
    DOUBLING_LIMIT = 53
};

/* The last point, if it is in the same span as this one. */
static struct matlunch_surprise *rival(struct peaks *peaks, struct matlunch_surprise point)
{
    if (!peaks->count)
        return NULL;
    struct matlunch_surprise *last = &peaks->list[peaks->count - 1];
    return (last->t - 1) >> peaks->doublings == (point.t - 1) >> peaks->doublings ? last : NULL;
}

static void append(struct peaks *peaks, struct matlunch_surprise point)
{
    struct matlunch_surprise *last = rival(peaks, point);
    if (!last)
        peaks->list[peaks->count++] = point;
    else if (point.surprise / point.threshold > last->surprise / last->threshold)
        *last = point;
}

static void double_spans(struct peaks *peaks)
{
    size_t count = peaks->count;
    peaks->doublings++;
    peaks->count = 0;
    for (size_t i = 0; i < count; i++)
        append(peaks, peaks->list[i]);
}

void peaks_note(struct peaks *peaks, struct matlunch_surprise point, uint64_t reach)
{
    while (peaks->count == MATLUNCH_HISTORY_LIMIT && !rival(peaks, point)) {
        if (peaks->count << peaks->doublings < reach)
            double_spans(peaks);
        else
            memmove(peaks->list, peaks->list + 1, --peaks->count * sizeof point);
    }
    append(peaks, point);
}

bool peaks_are_sound(const struct peaks *peaks, uint64_t t)
{
    if (peaks->doublings > DOUBLING_LIMIT || peaks->count > MATLUNCH_HISTORY_LIMIT)
        return false;
    for (size_t i = 0; i < peaks->count; i++) {
        struct matlunch_surprise point = peaks->list[i];
        if (point.t <= (i ? peaks->list[i - 1].t : 0) || point.t > t || !isfinite(point.surprise) ||
            !isfinite(point.threshold) || point.threshold <= 0)
            return false;
    }
    return true;
}
