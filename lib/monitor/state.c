#include "lib/monitor/state.h"

#include <stdlib.h>
#include <string.h>

#define THRESHOLD_LIMIT 1e9

enum {
    PART_LIMIT = 20
};

/* The parts that are saved, each as one section. Every size is a multiple of 8 bytes. */
struct layout {
    char *base;  /* NULL when only sizes are wanted */
    size_t size; /* so far */
    size_t count;
    struct part {
        const char *name;
        size_t offset, size;
    } parts[PART_LIMIT];
    size_t learned_start, saved_end;
};

static void *reserve(struct layout *layout, size_t size)
{
    layout->size += size;
    return layout->base ? layout->base + (layout->size - size) : NULL;
}

static void *reserve_saved(struct layout *layout, const char *name, size_t size)
{
    layout->parts[layout->count++] = (struct part){name, layout->size, size};
    return reserve(layout, size);
}

#define SAVED(name, pointer, count)                                                                \
    ((pointer) = reserve_saved(&layout, name, (count) * sizeof *(pointer)))
#define UNSAVED(pointer, count) ((pointer) = reserve(&layout, (count) * sizeof *(pointer)))

/* Points the members of `monitor` into the allocation at `base`, which starts with a monitor. */
static struct layout lay_out(struct monitor *monitor, size_t n, size_t block_rows, void *base)
{
    struct layout layout = {.base = base, .size = sizeof *monitor};
    struct watch *watch = &monitor->watch;
    size_t gaps = residuals_gap_limit(n);

    SAVED("episodes", monitor->episodes, 1);
    SAVED("peaks", monitor->peaks, 1);
    SAVED("latest", monitor->latest, 1);

    layout.learned_start = layout.size;
    SAVED("progress", watch->progress, 1);
    SAVED("counters", watch->counters, n);
    SAVED("sensors", watch->sensors, n);
    SAVED("evidence", watch->evidence, n);
    SAVED("habits", watch->habits, n);
    SAVED("calibration", watch->calibration, 1);
    SAVED("scatter_rows", watch->scatter.rows, 1);
    SAVED("scatter_attendance", watch->scatter.attendance, n);
    SAVED("scatter_mean", watch->scatter.mean, 2 * n);
    SAVED("scatter_sum", watch->scatter.sum, scatter_entries(n));
    SAVED("model_marginals", watch->model.marginals, n);
    SAVED("model_gain", watch->model.gain, n * n);
    SAVED("model_precision", watch->model.precision, n * n);
    SAVED("model_log_det", watch->model.log_det, 1);
    layout.saved_end = layout.size;

    UNSAVED(monitor->readings, n);
    UNSAVED(watch->verdict.values, n);
    UNSAVED(watch->verdict.changes, n);
    UNSAVED(watch->verdict.evidence, n);
    UNSAVED(watch->verdict.blame, n);
    UNSAVED(watch->residuals.alone, n);
    UNSAVED(watch->residuals.left_out, n);
    UNSAVED(watch->residuals.expected, n);
    UNSAVED(watch->residuals.gaps, n);
    UNSAVED(watch->residuals.covariance, gaps * gaps);
    UNSAVED(watch->residuals.scratch, residuals_scratch(n));
    UNSAVED(watch->fit_scratch, model_scratch(n));
    UNSAVED(monitor->block.marks, block_rows);
    UNSAVED(monitor->block.scratch, 2 * block_rows);
    UNSAVED(monitor->block.sensors_before, n);
    UNSAVED(monitor->block.columns, n * block_rows); /* the rows that wait are saved apart */
    return layout;
}

static struct layout layout_of(const struct matlunch_config *config)
{
    size_t block_rows = baseline_block_rows(config->n, config->baseline);
    return lay_out(&(struct monitor){0}, config->n, block_rows, NULL);
}

size_t monitor_memory_bound(const struct learner_type *type, const struct matlunch_config *config)
{
    (void)type;
    return layout_of(config).size;
}

size_t monitor_state_bound(const struct learner_type *type, const struct matlunch_config *config)
{
    (void)type;
    size_t n = config->n, rows = baseline_block_limit(n);
    return lay_out(&(struct monitor){0}, n, rows, NULL).saved_end + n * rows * sizeof(double) +
           PART_LIMIT * SECTION_OVERHEAD;
}

void monitor_forget(struct matlunch *learner)
{
    struct layout layout = layout_of(&learner->config);
    memset((char *)learner->state + layout.learned_start, 0,
           layout.saved_end - layout.learned_start);
}

void monitor_close(struct matlunch *learner)
{
    free(learner->state);
}

/* ---- Saving ---- */

void monitor_save(const struct matlunch *learner, struct writer *writer)
{
    const struct monitor *monitor = learner->state;
    struct layout layout = layout_of(&learner->config);
    for (const struct part *part = layout.parts; part < layout.parts + layout.count; part++)
        writer_put(writer, part->name, (const char *)monitor + part->offset, part->size);

    const struct block *block = &monitor->block;
    size_t column_size = baseline_waiting(&monitor->watch, block) * sizeof(double);
    writer_begin(writer, "waiting", monitor->watch.n * column_size);
    for (size_t i = 0; i < monitor->watch.n; i++)
        writer_append(writer, block->columns + i * block->capacity, column_size);
}

static bool has_every_part(const struct layout *layout, struct sections *saved)
{
    for (const struct part *part = layout->parts; part < layout->parts + layout->count; part++) {
        const struct section *section = sections_take(saved, part->name);
        if (!section || section->size != part->size)
            return false;
    }
    return true;
}

static bool load_waiting(struct monitor *monitor, struct sections *saved)
{
    struct block *block = &monitor->block;
    size_t n = monitor->watch.n, rows = baseline_waiting(&monitor->watch, block);
    const struct section *section = sections_take(saved, "waiting");
    if (!section || section->size != n * rows * sizeof(double))
        return false;
    for (size_t i = 0; i < n; i++) {
        double *column = block->columns + i * block->capacity;
        memcpy(column, section->bytes + i * rows * sizeof(double), rows * sizeof(double));
        for (size_t row = 0; row < rows; row++)
            if (fabs(column[row]) > INPUT_LIMIT)
                return false;
    }
    return true;
}

static bool progress_is_sound(const struct monitor *monitor, uint64_t t)
{
    const struct watch *watch = &monitor->watch;
    const struct progress *progress = watch->progress;
    if (progress->rows > t || progress->since_fit > progress->rows ||
        progress->learned > progress->rows % watch->baseline ||
        progress->alarm_rows > progress->rows ||
        !progress->alarm_rows != !episodes_current(monitor->episodes))
        return false;
    if (watch_is_learning(watch))
        return !progress->alarm_rows && !progress->learned && progress->threshold == 0;
    return is_within(progress->threshold, 1, THRESHOLD_LIMIT) &&
           isfinite(monitor->latest->surprise) && isfinite(monitor->latest->threshold);
}

static bool is_sound(const struct monitor *monitor, uint64_t t)
{
    const struct watch *watch = &monitor->watch;
    for (size_t i = 0; i < watch->n; i++)
        if (!counter_is_sound(&watch->counters[i]) || !sensor_is_sound(&watch->sensors[i]) ||
            !evidence_is_sound(watch->evidence[i]) || !habit_is_sound(&watch->habits[i]))
            return false;
    return episodes_are_sound(monitor->episodes, watch->n, t) &&
           peaks_are_sound(monitor->peaks, t) && progress_is_sound(monitor, t) &&
           calibration_is_sound(watch->calibration) && scatter_is_sound(&watch->scatter) &&
           model_is_sound(&watch->model);
}

enum matlunch_status monitor_open(struct matlunch *learner, struct sections *saved,
                                  struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    struct layout layout = layout_of(config);
    if (saved && !has_every_part(&layout, saved))
        return refuse_state(error, "its length does not fit its contents");
    struct monitor *monitor = learner->state = calloc(1, layout.size);
    if (!monitor)
        return refusal_explain(error, MATLUNCH_NO_MEMORY);

    struct watch *watch = &monitor->watch;
    watch->n = watch->scatter.n = watch->model.n = config->n;
    watch->baseline = config->baseline;
    watch->false_alarms = config->false_alarms;
    watch->adapts = config->adapt == MATLUNCH_ON;
    monitor->block.capacity = baseline_block_rows(config->n, config->baseline);
    lay_out(monitor, config->n, monitor->block.capacity, monitor);
    if (!saved)
        return MATLUNCH_OK;

    for (const struct part *part = layout.parts; part < layout.parts + layout.count; part++)
        sections_copy(saved, part->name, (char *)monitor + part->offset, part->size);
    return is_sound(monitor, learner->ledger.t) && load_waiting(monitor, saved)
               ? MATLUNCH_OK
               : refuse_state(error, "it holds numbers that no monitor can have");
}
