/* The monitor on dirty telemetry. tests/e2e/test_monitor.py holds its arithmetic to NumPy. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/play.h"
#include "tests/unit/support/telemetry.h"

#include <math.h>
#include <string.h>

/* ---- Dirt that must neither blind it nor keep it in alarm ---- */

static void dirt_neither_blinds_it_nor_keeps_it_in_alarm(void **state)
{
    (void)state;
    for (enum dirt dirt = 0; dirt < DIRT_COUNT; dirt++) {
        struct matlunch *monitor = NEW_LEARNER("monitor", .n = N);
        struct draw draw = {dirt + 1};
        size_t false_alarms = 0, named = 0;
        for (size_t t = 0; t < ROWS; t++) {
            double x[N];
            telemetry_draw(&draw, x);
            x[BIASED] += t >= FAULT ? 1.5 : 0;
            telemetry_soil(dirt, t, &draw, x);
            struct reading reading = telemetry_step(monitor, x);
            assert_int_equal(reading.state == MATLUNCH_LEARNING, t < BASELINE);
            assert_true(isfinite(reading.loss));
            false_alarms += t < FAULT && reading.state == MATLUNCH_ALARM;
            named += t >= FAULT && reading.suspects[0] == BIASED;
        }
        if (false_alarms > (FAULT - BASELINE) / 25 || named < 85)
            fail_msg("dirt %d: %zu false alarms, and named in %zu rows", dirt, false_alarms, named);
        matlunch_free(monitor);
    }
}

static void units_change_nothing(void **state)
{
    (void)state;
    const double units[N] = {0x1p-300, 0x1p300, -1, 0x1p-20, 0x1p40};
    struct matlunch *plain = NEW_LEARNER("monitor", .n = N, .baseline = 100);
    struct matlunch *scaled = NEW_LEARNER("monitor", .n = N, .baseline = 100);
    struct draw draw = {1};
    for (size_t t = 0; t < 500; t++) {
        double x[N], y[N];
        telemetry_draw(&draw, x);
        telemetry_soil(GAPS, t, &draw, x);
        for (size_t i = 0; i < N; i++)
            y[i] = units[i] * x[i];
        struct reading a = telemetry_step(plain, x), b = telemetry_step(scaled, y);
        if (t >= 100) {
            assert_close(b.surprise, a.surprise, 1e-9);
            assert_close(b.threshold, a.threshold, 1e-9);
        }
    }
    matlunch_free(plain);
    matlunch_free(scaled);
}

static void it_learns_again_if_no_sensor_has_spoken(void **state)
{
    (void)state;
    struct matlunch *monitor = NEW_LEARNER("monitor", .n = N, .baseline = 50);
    double x[N];
    telemetry_fill(x, NAN);
    for (size_t t = 0; t < 100; t++)
        telemetry_step(monitor, x);
    telemetry_feed(monitor, &(struct draw){1}, 49);
    assert_string_equal(matlunch_state_of(monitor), "learning");
    telemetry_feed(monitor, &(struct draw){2}, 1);
    assert_string_equal(matlunch_state_of(monitor), "normal");
    matlunch_free(monitor);
}

/* With more gaps than can be integrated out, each sensor is judged by the past alone. */
static void a_row_that_is_mostly_gaps_is_still_judged(void **state)
{
    (void)state;
    enum {
        WIDE = 81
    };
    struct matlunch *monitor = NEW_LEARNER("monitor", .n = WIDE);
    struct draw draw = {1};
    size_t false_alarms = 0;
    struct reading reading;
    for (size_t t = 0; t < 1020; t++) {
        double x[WIDE];
        draw_normals(&draw, WIDE, x);
        for (size_t i = 3; t >= 820 && i < WIDE; i++)
            x[i] = NAN;
        x[2] += t >= 1000 ? 4 : 0;
        reading = telemetry_step(monitor, x);
        false_alarms += t < 1000 && reading.state == MATLUNCH_ALARM;
    }
    assert_in_range(false_alarms, 0, 10);
    assert_close(reading.suspects[0], 2, 0);
    matlunch_free(monitor);
}

/* ---- Faults ---- */

static void a_sensor_stuck_at_its_mean_is_an_alarm_until_it_moves(void **state)
{
    (void)state;
    struct matlunch *monitor = NEW_LEARNER("monitor", .n = N, .false_alarms = 1e-5);
    struct draw draw = {1};
    telemetry_feed(monitor, &draw, 500);
    assert_int_equal(telemetry_hold(monitor, &draw, 20, SPARE, 50), 0);
    assert_int_equal(telemetry_hold(monitor, &draw, 1000, SPARE, 50), 1000);
    telemetry_feed(monitor, &draw, 1);
    assert_string_equal(matlunch_state_of(monitor), "normal");
    assert_int_equal(telemetry_hold(monitor, &draw, 30, SPARE, 50), 10);
    matlunch_free(monitor);
}

static void a_constant_sensor_alarms_at_its_first_move_only(void **state)
{
    (void)state;
    struct matlunch *monitor = NEW_LEARNER("monitor", .n = N, .false_alarms = 1e-5);
    struct draw draw = {1};
    assert_int_equal(telemetry_hold(monitor, &draw, 500, SPARE, 41), 0);
    assert_in_range(telemetry_hold(monitor, &draw, 1000, SPARE, 42), 80, 120);
    assert_int_equal(telemetry_hold(monitor, &draw, 1000, SPARE, 43), 0);
    matlunch_free(monitor);
}

static void a_counter_that_speeds_up_is_an_alarm(void **state)
{
    (void)state;
    struct matlunch *monitor = NEW_LEARNER("monitor", .n = 1);
    struct draw draw = {1};
    double count = 1e9, expected;
    for (size_t t = 0; t < 700; t++) {
        count += round((t < 600 ? 100 : 130) + 10 * draw_normal(&draw));
        telemetry_step(monitor, &count);
    }
    assert_string_equal(matlunch_state_of(monitor), "alarm");
    play_read(monitor, MATLUNCH_EXPECTED, &expected);
    assert_close(expected, count + 100, 10);
    matlunch_free(monitor);
}

static void faults_do_not_raise_the_threshold(void **state)
{
    (void)state;
    struct matlunch *monitor = NEW_LEARNER("monitor", .n = N);
    struct draw draw = {1};
    telemetry_feed(monitor, &draw, BASELINE);
    double first, last;
    play_read(monitor, MATLUNCH_THRESHOLD, &first);
    for (size_t fault = 0; fault < 30; fault++) {
        for (size_t t = 0; t < 130; t++) {
            double x[N];
            telemetry_draw(&draw, x);
            x[SPARE] += t < 30 ? 50 : 0;
            assert_true(telemetry_step(monitor, x).state == MATLUNCH_ALARM || t < 2 || t >= 30);
        }
    }
    play_read(monitor, MATLUNCH_THRESHOLD, &last);
    assert_true(last < 1.15 * first);
    matlunch_free(monitor);
}

static void refusals_name_the_cause(void **state)
{
    (void)state;
    const struct {
        struct matlunch_config config;
        const char *words;
    } cases[] = {
        {{.learner = "monitor", .n = 2, .baseline = 15}, "baseline is 15"},
        {{.learner = "monitor", .n = 99, .baseline = 98}, "from 99"},
        {{.learner = "monitor", .n = 2, .baseline = UINT64_MAX}, "baseline"},
        {{.learner = "monitor", .n = 2, .false_alarms = 1}, "share"},
        {{.learner = "monitor", .n = 2, .half_life = 10}, "half_life"},
    };
    struct matlunch_error error;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct matlunch_config config = cases[i].config;
        assert_int_not_equal(matlunch_resolve(&config, &error), MATLUNCH_OK);
        assert_non_null(strstr(error.message, cases[i].words));
    }

    struct matlunch *monitor = NEW_LEARNER("monitor", .n = 2), *other = NEW_LEARNER("kt", .n = 2);
    play_refused(monitor, play_trial(monitor, MATLUNCH_X, (double[]){1, INFINITY}),
                 MATLUNCH_INVALID, "infinite");
    assert_int_equal(matlunch_rebaseline(other, &error), MATLUNCH_INVALID);
    assert_non_null(strstr(error.message, "monitor"));
    assert_null(matlunch_state_of(other));
    matlunch_free(monitor);
    matlunch_free(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dirt_neither_blinds_it_nor_keeps_it_in_alarm),
        cmocka_unit_test(units_change_nothing),
        cmocka_unit_test(it_learns_again_if_no_sensor_has_spoken),
        cmocka_unit_test(a_row_that_is_mostly_gaps_is_still_judged),
        cmocka_unit_test(a_sensor_stuck_at_its_mean_is_an_alarm_until_it_moves),
        cmocka_unit_test(a_constant_sensor_alarms_at_its_first_move_only),
        cmocka_unit_test(a_counter_that_speeds_up_is_an_alarm),
        cmocka_unit_test(faults_do_not_raise_the_threshold),
        cmocka_unit_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
