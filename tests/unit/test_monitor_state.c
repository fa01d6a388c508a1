/* What a monitor keeps: its episodes, its peaks, and its saved state. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/play.h"
#include "tests/unit/support/telemetry.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void it_keeps_the_last_episodes_and_the_peaks(void **state)
{
    (void)state;
    enum {
        FAULTS = 120,
        APART = 128,
    };
    struct matlunch *monitor = NEW_LEARNER("monitor", .n = N, .false_alarms = 1e-6);
    struct draw draw = {1};
    telemetry_feed(monitor, &draw, BASELINE);
    for (size_t fault = 0; fault < FAULTS; fault++) {
        telemetry_hold(monitor, &draw, 30, SPARE, 70);
        telemetry_feed(monitor, &draw, APART - 30);
    }

    struct matlunch_episode episodes[MATLUNCH_EPISODE_LIMIT];
    struct matlunch_surprise points[MATLUNCH_HISTORY_LIMIT];
    assert_int_equal(matlunch_episodes(monitor, episodes), MATLUNCH_EPISODE_LIMIT);
    assert_int_equal(matlunch_surprises(monitor, points), MATLUNCH_HISTORY_LIMIT);
    assert_true(matlunch_totals_of(monitor).t - points[0].t >= 10 * BASELINE);
    for (size_t i = 0; i < MATLUNCH_EPISODE_LIMIT; i++) {
        size_t start = BASELINE + (FAULTS - MATLUNCH_EPISODE_LIMIT + i) * APART + 1;
        assert_in_range(episodes[i].start, start, start + 5);
        assert_in_range(episodes[i].end, start + 30, start + 65);
        bool is_drawn = episodes[i].start < points[0].t;
        for (size_t j = 0; j < MATLUNCH_HISTORY_LIMIT; j++)
            is_drawn |= points[j].t >= episodes[i].start && points[j].t <= episodes[i].end &&
                        points[j].surprise > points[j].threshold;
        assert_true(is_drawn);
    }
    matlunch_free(monitor);
}

static void a_new_baseline_forgets_all_but_the_episodes(void **state)
{
    (void)state;
    struct matlunch *used = NEW_LEARNER("monitor", .n = N, .baseline = 100);
    struct matlunch *fresh = NEW_LEARNER("monitor", .n = N, .baseline = 100);
    struct draw draw = {1};
    telemetry_feed(used, &draw, 150);
    telemetry_hold(used, &draw, 20, SPARE, 70);
    assert_int_equal(matlunch_rebaseline(used, NULL), MATLUNCH_OK);
    matlunch_free(play_reload(used));

    struct matlunch_episode episodes[MATLUNCH_EPISODE_LIMIT];
    size_t count = matlunch_episodes(used, episodes);
    assert_true(count > 0 && episodes[count - 1].end == 170);
    for (size_t t = 0; t < 300; t++) {
        double x[N];
        telemetry_draw(&draw, x);
        telemetry_soil(GAPS, t, &draw, x);
        struct reading a = telemetry_step(used, x), b = telemetry_step(fresh, x);
        assert_memory_equal(&a, &b, sizeof a);
    }
    assert_int_equal(matlunch_totals_of(used).t, 470);
    matlunch_free(used);
    matlunch_free(fresh);
}

static void assert_same_state(struct matlunch *a, struct matlunch *b)
{
    char *first = play_save(a), *second = play_save(b);
    assert_int_equal(matlunch_state_size(a), matlunch_state_size(b));
    assert_true(matlunch_state_size(a) <= matlunch_state_bound_of(matlunch_config_of(a)));
    assert_memory_equal(first, second, matlunch_state_size(a));
    free(first);
    free(second);
}

/* One learner is scored before each row and reloaded after some, and one only replays. The baseline
 * has two blocks. */
static void scoring_loading_and_replaying_leave_the_same_bytes(void **state)
{
    (void)state;
    const enum dirt dirts[] = {GAPS, LATE_WITH_GARBAGE, COUNTER_WITH_RESETS, OUTAGE, GARBAGE_LATER};
    for (size_t i = 0; i < LENGTH(dirts); i++) {
        struct matlunch_config config = {.learner = "monitor", .n = N, .baseline = 441};
        struct matlunch *plain = play_new(config), *reloaded = play_new(config);
        struct matlunch *follower = play_new(config);
        size_t bound = matlunch_record_bound(matlunch_config_of(plain), MATLUNCH_X);
        struct matlunch_report report = {.record = malloc(bound)}, scored = {0};
        struct draw draw = {1};
        for (size_t t = 0; t < ROWS; t++) {
            double x[N];
            telemetry_draw(&draw, x);
            x[BIASED] += t >= FAULT;
            telemetry_soil(dirts[i], t, &draw, x);
            struct matlunch_trial trial = play_trial(plain, MATLUNCH_X, x);
            assert_int_equal(matlunch_update(plain, &trial, &report, NULL), MATLUNCH_OK);
            assert_in_range(report.record_size, 1, bound);
            assert_int_equal(matlunch_replay(follower, report.record, report.record_size, NULL), 0);
            assert_int_equal(matlunch_replay(follower, report.record, report.record_size, NULL),
                             MATLUNCH_DAMAGED);
            assert_int_equal(matlunch_score(reloaded, &trial, &scored, NULL), MATLUNCH_OK);
            assert_close(scored.loss, report.loss, 0);
            telemetry_step(reloaded, x);
            if (t % 11 == 0) {
                struct matlunch *next = play_reload(reloaded);
                matlunch_free(reloaded);
                reloaded = next;
            }
        }
        assert_same_state(plain, reloaded);
        assert_same_state(plain, follower);
        free(report.record);
        matlunch_free(plain);
        matlunch_free(reloaded);
        matlunch_free(follower);
    }
}

/* Whatever is accepted must go through a fit with finite results, and then load again. */
static void play_on(struct matlunch *monitor, struct draw *draw)
{
    for (size_t t = 0; t < 24; t++) {
        double x[N];
        telemetry_draw(draw, x);
        telemetry_soil(GAPS, t, draw, x);
        x[0] = t == 20 ? DBL_MAX : x[0];
        struct reading reading = telemetry_step(monitor, x);
        assert_true(isfinite(reading.loss));
        assert_true(reading.state == MATLUNCH_LEARNING ||
                    isfinite(reading.surprise + reading.threshold));
    }
    matlunch_free(play_reload(monitor));
}

static void damage_everywhere(struct matlunch *monitor, struct draw *draw)
{
    const double numbers[] = {NAN,   INFINITY, 1e250, -1e250, 1e110, -1e101, 1e100,  -1e100, 1e30,
                              -1e30, 0x1p53,   1e9,   -3,     0.5,   0,      1e-150, 1e-320};
    size_t size = matlunch_state_size(monitor), accepted = 0;
    char *saved = play_save(monitor), *bytes = malloc(size);
    const char *name = memmem(saved, size, "latest", sizeof "latest");
    for (size_t attempt = 0; attempt < 4000; attempt++) {
        /* Most of the bytes before that section are unused episodes and peaks. */
        size_t from = attempt % 8 ? (size_t)(name - saved) : 0;
        memcpy(bytes, saved, size);
        size_t at = from + draw_below(draw, size - from - 7);
        if (attempt % 3)
            memcpy(bytes + at, numbers + draw_below(draw, LENGTH(numbers)), sizeof(double));
        else
            ((unsigned char *)bytes)[at] ^= 1U << draw_below(draw, 8);

        struct matlunch *loaded;
        if (matlunch_load(bytes, size, &loaded, NULL) == MATLUNCH_OK) {
            play_on(loaded, draw);
            matlunch_free(loaded);
            accepted++;
        }
        assert_int_not_equal(matlunch_load(saved, at, &loaded, NULL), MATLUNCH_OK);
    }
    assert_in_range(accepted, 400, 3600);
    free(saved);
    free(bytes);
}

static void damaged_state_is_refused_or_harmless(void **state)
{
    (void)state;
    struct matlunch *monitor = NEW_LEARNER("monitor", .n = N, .baseline = 40);
    struct draw draw = {1};
    telemetry_feed(monitor, &draw, 30);
    damage_everywhere(monitor, &draw);
    telemetry_feed(monitor, &draw, 75);
    damage_everywhere(monitor, &draw);
    matlunch_free(monitor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_keeps_the_last_episodes_and_the_peaks),
        cmocka_unit_test(a_new_baseline_forgets_all_but_the_episodes),
        cmocka_unit_test(scoring_loading_and_replaying_leave_the_same_bytes),
        cmocka_unit_test(damaged_state_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
