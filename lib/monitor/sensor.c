#include "lib/monitor/sensor.h"

#include "lib/monitor/range.h"

#define LEVEL_RATE 0.3
#define TREND_RATE 0.005
#define INTERVAL_RATE 0.1
#define SLOW_INTERVAL 3.0
#define ABSENCE 8.0      /* in usual intervals */
#define PLAUSIBLE 0.1    /* of the reach: a change that an absence need not account for */
#define RETURNED 0.5     /* of a jump: what is left of it when it counts as undone */
#define GLITCHY_JUMP 5.0 /* in reaches, which are that much shorter for a glitchy sensor */
#define ROUND_OFF 1e-12  /* of a reading */
#define STEP_REACH 30.0  /* in resolutions, or in median steps of the seed */

/* The level ignores at least this many wild values in a row, and then moves to the next. A sensor
 * that has never changed has no noise to be judged by, so its first move is an alarm for longer. */
#define WILD_PATIENCE 3
#define CONSTANT_PATIENCE 80

/* A run is believable up to STUCK_FACTOR times the longest healthy one, plus STUCK_SLACK. It takes
 * STUCK_CHANGES changes to know how long a sensor's runs are. */
#define STUCK_FACTOR 4
#define STUCK_SLACK 16
#define STUCK_CHANGES 20

bool sensor_is_absent(const struct sensor *sensor)
{
    return sensor->gap >= ABSENCE * sensor->interval;
}

double sensor_slowness(const struct sensor *sensor)
{
    return sensor->interval > SLOW_INTERVAL ? sensor->interval - SLOW_INTERVAL : 0;
}

double sensor_resolution(const struct sensor *sensor)
{
    return fmax(fmax(sensor->step / sqrt(12), ROUND_OFF * sensor->magnitude), SCALE_FLOOR);
}

double sensor_change(const struct sensor *sensor, double value)
{
    return sensor_is_absent(sensor) ? NAN : value - sensor->level;
}

static double wild_change(const struct sensor *sensor)
{
    return fmax(sensor->reach, STEP_REACH * sensor_resolution(sensor));
}

bool sensor_is_wild(const struct sensor *sensor, double value)
{
    if (sensor->reach == 0)
        return !isnan(value);
    return fabs(sensor_change(sensor, value)) > wild_change(sensor);
}

double sensor_wildness(const struct sensor *sensor, double value)
{
    double latest = isnan(value) && sensor->wild ? sensor->last : value;
    if (sensor->reach == 0 || !sensor_is_wild(sensor, latest) || sensor_is_glitch(sensor, latest))
        return 0;
    return fabs(latest - sensor->level) / wild_change(sensor);
}

bool sensor_is_glitch(const struct sensor *sensor, double value)
{
    return sensor_is_wild(sensor, value) && sensor->wild < sensor->patience;
}

static double believable_run(const struct sensor *sensor)
{
    return sensor->changes < STUCK_CHANGES ? INFINITY
                                           : STUCK_FACTOR * sensor->longest_run + STUCK_SLACK;
}

double sensor_stuckness(const struct sensor *sensor, double value)
{
    if (isnan(value))
        return sensor_is_absent(sensor) ? 0 : sensor->run / believable_run(sensor);
    return value == sensor->last ? (sensor->run + 1) / believable_run(sensor) : 0;
}

void sensor_note_step(struct sensor *sensor, double change)
{
    double size = fabs(change);
    if (size > ROUND_OFF * sensor->magnitude && (sensor->step == 0 || size < sensor->step))
        sensor->step = size;
}

/* Holt's method. With the trend, a steady drift leaves no bias in the changes. A slow sensor has
 * none, since an error in it would grow through every gap. */
static void move_at_rate(struct sensor *sensor, double change, double rate, bool is_healthy)
{
    if (sensor_slowness(sensor) > 0)
        sensor->trend = 0;
    else if (is_healthy)
        sensor->trend = clip(sensor->trend + TREND_RATE * change, INPUT_LIMIT);
    sensor->level = clip(sensor->level + sensor->trend + rate * change, INPUT_LIMIT);
}

void sensor_move(struct sensor *sensor, double change, bool is_healthy)
{
    move_at_rate(sensor, change, LEVEL_RATE, is_healthy);
}

static void restart_level(struct sensor *sensor, double value)
{
    sensor->level = value;
    sensor->trend = 0;
}

/* A slow sensor's value counts for the rows that it skipped. */
static void move_level(struct sensor *sensor, double value, bool is_healthy)
{
    double change = value - sensor->level;
    double slowness = sensor_slowness(sensor);
    double rate = slowness > 0 ? 1 - pow(1 - LEVEL_RATE, 1 + slowness) : LEVEL_RATE;
    if (sensor_is_absent(sensor) && fabs(change) >= PLAUSIBLE * sensor->reach)
        restart_level(sensor, value);
    else
        move_at_rate(sensor, change, rate, is_healthy);
}

/* The timing of a value, and its run. */
static void count_value(struct sensor *sensor, double value)
{
    bool is_first = sensor->interval == 0;
    double interval = fmin(sensor->gap + 1, ABSENCE * sensor->interval);
    sensor->interval =
        clamp(sensor->interval + INTERVAL_RATE * (interval - sensor->interval), 1, COUNT_LIMIT);
    sensor->gap = 0;

    bool is_change = !is_first && value != sensor->last;
    sensor->changes += is_change;
    sensor->run = is_change ? 1 : sensor->run + 1;
    sensor->last = value;
}

void sensor_learn(struct sensor *sensor, double value)
{
    if (isnan(value)) {
        sensor->gap++;
        return;
    }
    move_level(sensor, value, true);
    count_value(sensor, value);
    sensor->longest_run = fmax(sensor->longest_run, sensor->run);
}

static void add_seed(struct sensor *sensor, double value)
{
    sensor->seed[(int)sensor->seeds++] = value;
    if (sensor->seeds < SENSOR_SEED)
        return;
    double steps[SENSOR_SEED - 1];
    for (int i = 0; i < SENSOR_SEED - 1; i++)
        steps[i] = fabs(sensor->seed[i + 1] - sensor->seed[i]);
    sensor->reach = fmax(STEP_REACH * screen_quantile(steps, SENSOR_SEED - 1, 0.5), SCALE_FLOOR);
    restart_level(sensor, screen_quantile(sensor->seed, SENSOR_SEED, 0.5));
    sensor->magnitude = fabs(sensor->level);
    sensor->seeds = 0;
}

double sensor_jump_sign(const struct sensor *sensor)
{
    return sensor->jump == 0 || sensor->has_drifted_back ? 0 : copysign(1, sensor->jump);
}

/* A repair undoes a jump however far the sensor has drifted since. Other jumps add up. */
static void note_jump(struct sensor *sensor, double size)
{
    if (fabs(sensor->jump + size) < RETURNED * fabs(sensor->jump)) {
        sensor->jump = 0;
    } else if (sensor_jump_sign(sensor)) {
        sensor->jump = clip(sensor->jump + size, VALUE_LIMIT);
    } else if (!sensor->patience || fabs(size) > GLITCHY_JUMP * sensor->reach) {
        sensor->jump = size;
        sensor->origin = sensor->level;
        sensor->has_drifted_back = 0;
    }
}

/* A glitch leaves the level alone, and a lasting jump takes it along. */
static void follow_wild(struct sensor *sensor, double value)
{
    double least = sensor->step ? WILD_PATIENCE : CONSTANT_PATIENCE / (1 + sensor_slowness(sensor));
    if (++sensor->wild <= fmax(sensor->patience, least))
        return;
    if (sensor->step)
        note_jump(sensor, value - sensor->level);
    sensor_note_step(sensor, value - sensor->level);
    restart_level(sensor, value);
    sensor->wild = 0;
}

bool sensor_follow(struct sensor *sensor, double value, bool is_healthy, bool adapts)
{
    if (isnan(value)) {
        sensor->gap++;
        return false;
    }
    bool has_woken = false;
    if (sensor->reach == 0) {
        add_seed(sensor, value);
    } else if (sensor_is_wild(sensor, value)) {
        bool was_constant = sensor->step == 0;
        follow_wild(sensor, value);
        has_woken = adapts && was_constant && !sensor->wild;
    } else {
        if (adapts && sensor->wild && sensor->step)
            glitches_add(&sensor->glitches, sensor->wild);
        if (adapts && !sensor->wild && !sensor_is_absent(sensor))
            sensor_note_step(sensor, value - sensor->last);
        move_level(sensor, value, is_healthy);
        sensor->wild = 0;
    }
    if (sensor->jump != 0 && (sensor->level - sensor->origin) / sensor->jump < RETURNED)
        sensor->has_drifted_back = 1;
    if (adapts && value != sensor->last && sensor->run <= believable_run(sensor))
        sensor->longest_run = fmax(sensor->longest_run, sensor->run);
    count_value(sensor, value);
    if (has_woken)
        sensor->reach = 0;
    return has_woken;
}

bool sensor_is_sound(const struct sensor *sensor)
{
    return fabs(sensor->level) <= INPUT_LIMIT && fabs(sensor->trend) <= INPUT_LIMIT &&
           fabs(sensor->last) <= INPUT_LIMIT && is_count(sensor->gap) &&
           is_count(sensor->interval) && is_within(sensor->step, 0, VALUE_LIMIT) &&
           is_within(sensor->magnitude, 0, INPUT_LIMIT) &&
           is_within(sensor->reach, 0, SCALE_LIMIT) && is_count(sensor->wild) &&
           fabs(sensor->origin) <= INPUT_LIMIT && fabs(sensor->jump) <= VALUE_LIMIT &&
           is_within(sensor->has_drifted_back, 0, 1) && is_count(sensor->glitches.count) &&
           is_within(sensor->glitches.log_lengths, 0, TOTAL_LIMIT) && is_count(sensor->patience) &&
           is_count(sensor->run) && is_count(sensor->longest_run) && is_count(sensor->changes) &&
           is_within(sensor->seeds, 0, SENSOR_SEED - 1) && sensor->seeds == floor(sensor->seeds) &&
           all_within(SENSOR_SEED, sensor->seed, INPUT_LIMIT);
}
