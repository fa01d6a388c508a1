#include "lib/monitor/screen.h"

#include <stdlib.h>
#include <string.h>

#include "lib/numerics/kernels/numbers.h"

#define BULK 0.9   /* the bulk lies between this quantile and its mirror image */
#define FENCE 10.0 /* in widths of the bulk: 27 standard deviations of Gaussian noise */
#define SPIKE 4.0  /* in steps of the BULK quantile's size: 9 standard deviations */

#define RESTLESS 0.15 /* the share of the values past which spikes are how the sensor behaves */

/* Odd values that keep coming, within this share of the level, are how the sensor behaves. */
#define MILD 0.25
#define HABITUAL_STRETCHES 3

enum {
    LEAST_VALUES = 8, /* fewer have no bulk */
    STATE_LENGTH = 3, /* a state lasts longer than this many values, on average */
    LONGEST_SPIKE = 40,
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

/* Spikes of at most `longest` values, each further than `limit` from the values around them. */
struct spike_test {
    double limit;
    size_t longest;
};

/* The row after the spike that starts at `row`, or `row` if none does. One as long as a state must
 * be flat, as a dropout is: a plateau with noise on it is part of a cycle of work. */
static size_t spike_end(const double *values, size_t count, size_t row, double before,
                        struct spike_test test)
{
    double sign = values[row] > before ? 1 : -1, nearest = INFINITY;
    bool is_flat = true;
    for (size_t end = row, length = 1; end < count && length <= test.longest; length++) {
        nearest = fmin(nearest, sign * values[end]);
        is_flat &= values[end] == values[row];
        if (nearest <= sign * before + test.limit || (length > STATE_LENGTH && !is_flat))
            break;
        end = next_value(values, count, end + 1);
        if (end == count ? length <= STATE_LENGTH : nearest > sign * values[end] + test.limit)
            return end;
    }
    return row;
}

/* Gives the number of values in spikes. With `removes`, it makes them gaps. */
static size_t find_spikes(double *values, size_t count, struct spike_test test, bool removes)
{
    double first[LEAST_VALUES];
    size_t found = 0, row = next_value(values, count, 0);
    for (size_t i = 0, at = row; i < LEAST_VALUES; i++, at = next_value(values, count, at + 1))
        first[i] = values[at];
    double before = screen_quantile(first, LEAST_VALUES, 0.5);
    while (row < count) {
        size_t end = spike_end(values, count, row, before, test);
        if (end == row) {
            before = values[row];
            row = next_value(values, count, row + 1);
        }
        for (; row < end; row = next_value(values, count, row + 1), found++)
            values[row] = removes ? NAN : values[row];
    }
    return found;
}

/* Frequent spikes make up the BULK quantile of the steps themselves, so they are first left out of
 * it. If that finds too many, the sensor is restless, and only lone values can be spikes. */
static void remove_spikes(double *values, size_t count, double *scratch)
{
    size_t first = next_value(values, count, 0), steps = 0;
    for (size_t row = first, next; (next = next_value(values, count, row + 1)) < count; row = next)
        scratch[steps++] = fabs(values[next] - values[row]);
    if (steps < LEAST_VALUES)
        return;
    struct spike_test lone = {SPIKE * screen_quantile(scratch, steps, BULK), 1};
    if (lone.limit == 0)
        return;

    size_t usual = steps;
    for (double median = scratch[steps / 2]; median > 0 && scratch[usual - 1] > FENCE * median;)
        usual--;
    struct spike_test wide = {SPIKE * screen_quantile(scratch, usual, BULK),
                              least(steps / 10 + 1, LONGEST_SPIKE)};
    bool is_restless = (double)find_spikes(values, count, wide, false) > RESTLESS * (double)steps;
    find_spikes(values, count, is_restless ? lone : wide, true);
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
