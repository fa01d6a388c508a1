#include "lib/monitor/learning.h"

#include <string.h>

#define LEAST_VALUES 30.0 /* to watch a sensor, or a quarter of the rows if less */
#define REACH_VALUES 4.0  /* to tell a wild value meanwhile */
#define FORGETTING 0.1    /* of the past, for each baseline's worth of rows learned */

/* In standard deviations: the change that is wild, the same for a glitchy sensor, and the residual
 * that is too large to learn from. */
#define WILD 30.0
#define GLITCHY_WILD 6.0
#define RESIDUAL_LIMIT 8.0

/* A sensor is glitchy if it has had this many glitches, and this many for each row of a baseline.
 * Its patience is then twice the geometric mean of their lengths, and at least LEAST_PATIENCE. */
#define HABITUAL_GLITCHES 3
#define HABITUAL_GLITCH_RATE 0.002
#define LEAST_PATIENCE 3

/* Hysteresis makes false alarms longer, so the threshold is for this share of `false_alarms`. */
#define ENTRY_SHARE 0.5

/* ---- Fitting ---- */

static bool is_well_known(const struct watch *watch, size_t i)
{
    const struct attendance *attendance = &watch->scatter.attendance[i];
    double rows = fmin(*watch->scatter.rows, (double)watch->baseline);
    return attendance->measured >= clamp(rows / 4, 2, LEAST_VALUES) && attendance->rows >= rows / 2;
}

/* A gap is filled in from the other sensors, but not for ever. */
static bool should_watch(const struct watch *watch, size_t i)
{
    const struct sensor *sensor = &watch->sensors[i];
    return is_well_known(watch, i) &&
           !(sensor_is_absent(sensor) && sensor->gap >= (double)watch->baseline);
}

/* Sets how far a value may stray before it is wild, and how many wild ones are taken for gaps. */
static void fit_reach(struct watch *watch, size_t i)
{
    struct sensor *sensor = &watch->sensors[i];
    const struct glitches *glitches = &sensor->glitches;
    bool is_glitchy =
        glitches->count >= fmax(HABITUAL_GLITCHES, HABITUAL_GLITCH_RATE * (double)watch->baseline);
    double deviation = sqrt(fmax(scatter_covariance(&watch->scatter, i, i), 0));
    double reach = fabs(watch->scatter.mean[i]) + (is_glitchy ? GLITCHY_WILD : WILD) * deviation;
    sensor->reach = clamp(reach, SCALE_FLOOR, SCALE_LIMIT);
    sensor->patience = is_glitchy ? clamp(round(2 * exp(glitches->log_lengths / glitches->count)),
                                          LEAST_PATIENCE, (double)watch->baseline)
                                  : 0;
}

void watch_fit(struct watch *watch)
{
    for (size_t i = 0; i < watch->n; i++) {
        watch->model.marginals[i].is_watched = should_watch(watch, i);
        if (!watch_has(watch, i))
            watch->evidence[i] = (struct evidence){0};
        if (is_well_known(watch, i) || watch->scatter.attendance[i].measured >= REACH_VALUES)
            fit_reach(watch, i);
    }
    model_fit(&watch->model, &watch->scatter, watch->sensors, watch->fit_scratch);
    watch->progress->since_fit = 0;
}

/* Gives the number of sensors that it is for. */
static size_t fit_threshold(struct watch *watch)
{
    double baseline = (double)watch->baseline;
    struct outlook outlook = {.youth = baseline / fmax(*watch->scatter.rows, baseline)};
    for (size_t i = 0; i < watch->n; i++) {
        outlook.sensors += is_well_known(watch, i);
        if (watch_has(watch, i))
            outlook.drift = fmax(outlook.drift, marginal_drift(&watch->model.marginals[i]));
    }
    watch->progress->threshold =
        threshold_for(&watch->calibration->healthy, ENTRY_SHARE * watch->false_alarms, outlook);
    watch->calibration->median = histogram_median(&watch->calibration->healthy);
    return outlook.sensors;
}

bool watch_end_baseline(struct watch *watch)
{
    watch_fit(watch);
    memset(watch->evidence, 0, watch->n * sizeof *watch->evidence);

    /* A few rows at the very end give no threshold, and too poor a model. */
    bool is_too_short = histogram_total(&watch->calibration->healthy) == 0 &&
                        *watch->scatter.rows < (double)watch->baseline / 4;
    return fit_threshold(watch) > 0 && !is_too_short;
}

/* The past fades only as new rows replace it, so a long alarm does not wear the model away. */
static void renew(struct watch *watch)
{
    double keep = 1 - FORGETTING * (double)watch->progress->learned / (double)watch->baseline;
    if (!watch->progress->alarm_rows)
        calibration_end_excursion(watch->calibration);
    watch_fit(watch);
    fit_threshold(watch);
    scatter_discount(&watch->scatter, keep);
    histogram_discount(&watch->calibration->healthy, keep);
    for (size_t i = 0; i < watch->n; i++) {
        habit_renew_allowances(&watch->habits[i]);
        habit_discount(&watch->habits[i], keep);
        watch->sensors[i].glitches.count *= keep;
        watch->sensors[i].glitches.log_lengths *= keep;
    }
    watch->progress->learned = 0;
}

/* A sensor that comes or goes need not wait for the next renewal. */
static bool has_wrong_sensors(const struct watch *watch)
{
    for (size_t i = 0; i < watch->n; i++)
        if (watch_has(watch, i) != should_watch(watch, i))
            return true;
    return false;
}

/* ---- Learning ---- */

static bool has_any(size_t n, const double *values)
{
    for (size_t i = 0; i < n; i++)
        if (!isnan(values[i]))
            return true;
    return false;
}

static void keep_evidence(struct watch *watch)
{
    memcpy(watch->evidence, watch->verdict.evidence, watch->n * sizeof *watch->evidence);
}

static void add_to_habits(struct watch *watch)
{
    for (size_t i = 0; i < watch->n; i++)
        if (!isnan(watch->residuals.alone[i]))
            habit_add(&watch->habits[i], watch->verdict.evidence[i]);
}

/* False if the row has nothing to add. */
static bool add_to_scatter(struct watch *watch)
{
    if (!has_any(watch->n, watch->verdict.changes))
        return false;
    residuals_learn(&watch->residuals, &watch->model, watch->sensors, watch->verdict.changes,
                    &watch->scatter);
    return true;
}

/* Levels that stood still in gaps would come apart from those of the sensors that they follow. A
 * slow sensor's mean change is that of a whole gap, so it must not be made in each row of one. */
static void fill_levels(struct watch *watch, bool is_healthy)
{
    const struct residuals *residuals = &watch->residuals;
    for (size_t a = 0; residuals->judged && a < residuals->gap_count; a++) {
        size_t i = residuals->gaps[a];
        bool is_slow = sensor_slowness(&watch->sensors[i]) > 0;
        double change =
            residuals->expected[i] - (is_slow ? watch->model.marginals[i].mean_change : 0);
        sensor_move(&watch->sensors[i], change, is_healthy);
    }
}

void watch_learn(struct watch *watch, bool calibrates)
{
    if (calibrates && watch->residuals.judged) {
        keep_evidence(watch);
        histogram_add(&watch->calibration->healthy, watch->verdict.plain_surprise);
        add_to_habits(watch);
        for (size_t i = 0; i < watch->n; i++)
            habit_renew_allowances(&watch->habits[i]);
    }
    add_to_scatter(watch);
    fill_levels(watch, true);
    for (size_t i = 0; i < watch->n; i++)
        sensor_learn(&watch->sensors[i], watch->verdict.values[i]);
}

/* A glitch may be too brief for an alarm. A watched sensor's spoils the row, since it has gone into
 * the residuals of the others. Any other sensor's becomes a gap. */
static bool screen_glitches(struct watch *watch)
{
    for (size_t i = 0; i < watch->n; i++) {
        if (isnan(watch->verdict.changes[i]))
            continue;
        bool is_wild = sensor_is_wild(&watch->sensors[i], watch->verdict.values[i]);
        if (watch_has(watch, i) && (is_wild || fabs(watch->residuals.left_out[i]) > RESIDUAL_LIMIT))
            return false;
        if (is_wild)
            watch->verdict.changes[i] = NAN;
    }
    return true;
}

/* An alarm for garbage must not raise the threshold, however brief it is. */
static bool has_garbage(const struct watch *watch)
{
    for (size_t i = 0; i < watch->n; i++)
        if (fabs(watch->residuals.left_out[i]) > WILD)
            return true;
    return false;
}

static void adapt(struct watch *watch, bool is_clean)
{
    struct progress *progress = watch->progress;
    watch->calibration->is_fault |= has_garbage(watch);
    if (watch->residuals.judged)
        calibration_add(watch->calibration, watch->verdict.plain_surprise, progress->threshold,
                        progress->alarm_rows);
    if (watch->verdict.is_alarm)
        return;
    if (!watch->calibration->is_fault)
        add_to_habits(watch);
    if (is_clean)
        progress->learned += add_to_scatter(watch);
}

void watch_follow(struct watch *watch)
{
    struct progress *progress = watch->progress;
    const struct verdict *verdict = &watch->verdict;
    progress->rows++;
    progress->since_fit++;
    progress->alarm_rows = verdict->is_alarm ? progress->alarm_rows + 1 : 0;

    bool is_clean = screen_glitches(watch);
    if (watch->adapts)
        adapt(watch, is_clean);
    keep_evidence(watch);
    if (is_clean)
        fill_levels(watch, !verdict->is_alarm);
    for (size_t i = 0; i < watch->n; i++)
        if (sensor_follow(&watch->sensors[i], verdict->values[i], !verdict->is_alarm,
                          watch->adapts))
            scatter_forget(&watch->scatter, i);

    if (watch->adapts && progress->rows % watch->baseline == 0)
        renew(watch);
    else if (progress->since_fit >= watch->n && has_any(watch->n, verdict->values) &&
             has_wrong_sensors(watch))
        watch_fit(watch);
}
