#include "lib/monitor/screen.h"

#include <stdlib.h>
#include <string.h>

#define BULK 0.9   /* the bulk lies between this quantile and its mirror image */
#define FENCE 10.0 /* in widths of the bulk: 27 standard deviations of Gaussian noise */
#define SPIKE 4.0  /* in steps of the BULK quantile's size: 9 standard deviations */

/* Odd values that keep coming, within this share of the level, are how the sensor behaves. */
#define MILD 0.25
#define HABITUAL_STRETCHES 3

enum {
    LEAST_VALUES = 8, /* fewer have no bulk */
    STATE_LENGTH = 3, /* a state lasts longer than this many values, on average */
    LEAST_RISES = 3,
    RISES_PER_RESET = 10, /* at least, in number and in size */
};

static int ascending(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

double screen_quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, ascending);
    return values[(size_t)(share * (double)(count - 1))];
}

/* The first row from `row` on that is not a gap, or `count`. */
static size_t next_value(const double *values, size_t count, size_t row)
{
    while (row < count && isnan(values[row]))
        row++;
    return row;
}

/* A sensor that fails may repeat an error code for so long that it enters the bulk. This looks for
 * one at the top of the values times `sign`. Zero is no code, since a machine reads so when off.
 * Nor is a value that keeps coming back for long stretches, since that is a state. */
static void remove_code(double *values, size_t count, double sign)
{
    double code = -INFINITY, high = -INFINITY, low = INFINITY;
    for (size_t row = 0; row < count; row++)
        code = fmax(code, sign * values[row]);
    size_t repeats = 0, others = 0, stretches = 0;
    bool was_code = false;
    for (size_t row = 0; (row = next_value(values, count, row)) < count; row++) {
        bool is_code = sign * values[row] == code;
        if (!is_code) {
            high = fmax(high, sign * values[row]);
            low = fmin(low, sign * values[row]);
        }
        repeats += is_code;
        others += !is_code;
        stretches += is_code && !was_code;
        was_code = is_code;
    }
    bool is_state = stretches >= HABITUAL_STRETCHES && repeats > STATE_LENGTH * stretches;
    if (code == 0 || is_state || repeats > others || high <= low ||
        code - high <= FENCE * (high - low))
        return;
    for (size_t row = 0; row < count; row++)
        if (sign * values[row] == code)
            values[row] = NAN;
}

static void remove_far_values(double *values, size_t count, double *scratch)
{
    size_t present = 0;
    for (size_t row = 0; row < count; row++)
        if (!isnan(values[row]))
            scratch[present++] = values[row];
    if (present < LEAST_VALUES)
        return;
    double high = screen_quantile(scratch, present, BULK);
    double low = scratch[present - 1 - (size_t)(BULK * (double)(present - 1))];

    /* A nearly constant sensor has only its level to measure by, and at zero not even that. */
    double width = high > low ? high - low : fabs(high);
    if (width == 0)
        return;
    for (size_t row = 0; row < count; row++)
        if (values[row] < low - FENCE * width || values[row] > high + FENCE * width)
            values[row] = NAN;
}

static void remove_spikes(double *values, size_t count, double *scratch)
{
    size_t first = next_value(values, count, 0), steps = 0;
    for (size_t row = first, next; (next = next_value(values, count, row + 1)) < count; row = next)
        scratch[steps++] = fabs(values[next] - values[row]);
    if (steps < LEAST_VALUES)
        return;
    double limit = SPIKE * screen_quantile(scratch, steps, BULK);
    if (limit == 0)
        return;

    double before = values[first];
    size_t row = next_value(values, count, first + 1);
    for (size_t next; (next = next_value(values, count, row + 1)) < count; row = next) {
        double after = values[next];
        if (values[row] > fmax(before, after) + limit || values[row] < fmin(before, after) - limit)
            values[row] = NAN;
        else
            before = values[row];
    }
}

/* Gives the number of stretches in which values were removed though they were near the last one
 * kept. With `restores`, it puts them back. */
static size_t mild_stretches(double *values, const double *original, size_t count, bool restores)
{
    size_t stretches = 0;
    double kept = NAN;
    bool is_counted = false;
    for (size_t row = 0; row < count; row++) {
        if (!isnan(values[row])) {
            kept = values[row];
            is_counted = false;
        } else if (fabs(original[row] - kept) <= MILD * fabs(kept)) {
            stretches += !is_counted;
            is_counted = true;
            if (restores)
                values[row] = original[row];
        }
    }
    return stretches;
}

void screen_garbage(double *values, size_t count, struct glitches *glitches, double *marks,
                    double *scratch)
{
    double *original = memcpy(scratch + count, values, count * sizeof *values);
    remove_code(values, count, 1);
    remove_code(values, count, -1);
    remove_far_values(values, count, scratch);
    remove_spikes(values, count, scratch);
    if (mild_stretches(values, original, count, false) >= HABITUAL_STRETCHES)
        mild_stretches(values, original, count, true);

    double length = 0;
    for (size_t row = next_value(original, count, 0), next; row < count; row = next) {
        next = next_value(original, count, row + 1);
        marks[row] += isnan(values[row]) != 0;
        length = isnan(values[row]) ? length + 1 : 0;
        if (length > 0 && (next == count || !isnan(values[next])))
            glitches_add(glitches, length);
    }
}

bool screen_is_counter(const double *values, size_t count)
{
    size_t steps = 0, rises = 0, falls = 0;
    double risen = 0, least_fall = INFINITY;
    size_t row = next_value(values, count, 0);
    for (size_t next; (next = next_value(values, count, row + 1)) < count; row = next) {
        double step = values[next] - values[row];
        steps++;
        rises += step > 0;
        falls += step < 0;
        risen += fmax(step, 0);
        least_fall = step < 0 ? fmin(least_fall, -step) : least_fall;
    }
    return steps >= LEAST_VALUES && rises >= LEAST_RISES && rises >= RISES_PER_RESET * falls &&
           least_fall >= RISES_PER_RESET * risen / (double)rises;
}
