#include "lib/monitor/baseline.h"

#include <string.h>

#include "lib/monitor/learning.h"
#include "lib/monitor/screen.h"
#include "lib/monitor/verdict.h"

enum {
    LEAST_BLOCK_LIMIT = 400,
    BLOCK_ROWS_PER_SENSOR = 5,
    FILLING_PASSES = 4, /* at most */
};

size_t baseline_block_limit(size_t n)
{
    size_t rows = BLOCK_ROWS_PER_SENSOR * n;
    return rows > LEAST_BLOCK_LIMIT ? rows : LEAST_BLOCK_LIMIT;
}

size_t baseline_block_rows(size_t n, uint64_t baseline)
{
    uint64_t blocks = (baseline - 1) / baseline_block_limit(n) + 1;
    return (baseline - 1) / blocks + 1;
}

double baseline_work(size_t n, uint64_t baseline)
{
    double size = (double)n, rows = (double)baseline_block_rows(n, baseline);
    return (FILLING_PASSES + 1) * (rows * (40 * size + 1000) * size + 10 * size * size * size);
}

size_t baseline_waiting(const struct watch *watch, const struct block *block)
{
    return watch_is_learning(watch) ? watch->progress->rows % block->capacity : 0;
}

static double *column(const struct block *block, size_t i)
{
    return block->columns + i * block->capacity;
}

/* Where half the sensors give garbage, the rest are not believed either. */
static void remove_garbage(struct watch *watch, struct block *block, size_t rows)
{
    double *marks = block->marks;
    memset(marks, 0, rows * sizeof *marks);
    for (size_t i = 0; i < watch->n; i++)
        screen_garbage(column(block, i), rows, &watch->sensors[i].glitches, marks, block->scratch);
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; 2 * marks[row] >= (double)watch->n && i < watch->n; i++)
            column(block, i)[row] = NAN;
}

/* Turns a sensor's readings into values, and takes its magnitude and its step from them. */
static void read_column(struct watch *watch, struct block *block, size_t rows, size_t i)
{
    struct counter *counter = &watch->counters[i];
    struct sensor *sensor = &watch->sensors[i];
    double *values = column(block, i);
    if (counter->age == 0)
        counter->is_counter = screen_is_counter(values, rows);
    for (size_t row = 0; row < rows; row++) {
        double reading = values[row];
        values[row] = counter_value(counter, reading);
        counter_advance(counter, reading);
        sensor->magnitude = fmax(sensor->magnitude, fabs(reading));
    }
    if (counter->is_counter) /* its garbage may stand out only as a rise */
        screen_garbage(values, rows, &sensor->glitches, block->marks, block->scratch);

    double last = sensor->interval ? sensor->last : NAN;
    for (size_t row = 0; row < rows; row++)
        if (!isnan(values[row])) {
            sensor_note_step(sensor, values[row] - last);
            last = values[row];
        }
}

/* One for each started hundredth of the values that are gaps after a sensor's first. */
static size_t filling_passes(const struct watch *watch, const struct block *block, size_t rows)
{
    size_t gaps = 0;
    for (size_t i = 0; i < watch->n; i++) {
        bool has_started = false;
        for (size_t row = 0; row < rows; row++) {
            has_started |= !isnan(column(block, i)[row]);
            gaps += has_started && isnan(column(block, i)[row]);
        }
    }
    return (size_t)fmin(ceil(100 * (double)gaps / (double)(watch->n * rows)), FILLING_PASSES);
}

static void learn_row(struct watch *watch, const struct block *block, size_t row, bool calibrates)
{
    for (size_t i = 0; i < watch->n; i++)
        watch->verdict.values[i] = column(block, i)[row];
    watch_judge(watch);
    watch_learn(watch, calibrates);
}

/* Filling gaps takes a model. So the first block is learned a few times over, each time with the
 * model of the time before, and only the last model is kept. */
static void fit_for_filling(struct watch *watch, struct block *block, size_t rows)
{
    size_t bytes = watch->n * sizeof *watch->sensors;
    memcpy(block->sensors_before, watch->sensors, bytes);
    for (size_t left = filling_passes(watch, block, rows); left > 0; left--) {
        for (size_t row = 0; row < rows; row++)
            learn_row(watch, block, row, false);
        watch_fit(watch);
        scatter_clear(&watch->scatter);
        memcpy(watch->sensors, block->sensors_before, bytes);
    }
}

/* The model of the baseline's first half judges its second half, for the first threshold. */
static void learn_block(struct watch *watch, struct block *block, size_t rows)
{
    uint64_t before = watch->progress->rows - rows, half = watch->baseline / 2;
    remove_garbage(watch, block, rows);
    for (size_t i = 0; i < watch->n; i++)
        read_column(watch, block, rows, i);
    if (before == 0)
        fit_for_filling(watch, block, rows);

    for (size_t row = 0; row < rows; row++) {
        uint64_t number = before + row + 1;
        learn_row(watch, block, row, number > half);
        if (number == half || (number < half && row + 1 == rows))
            watch_fit(watch);
    }
}

bool baseline_add(struct watch *watch, struct block *block, const double *readings)
{
    size_t row = baseline_waiting(watch, block);
    for (size_t i = 0; i < watch->n; i++)
        column(block, i)[row] = readings[i];
    watch->progress->rows++;
    if (baseline_waiting(watch, block) == 0)
        learn_block(watch, block, row + 1);
    return watch_is_learning(watch) || watch_end_baseline(watch);
}
