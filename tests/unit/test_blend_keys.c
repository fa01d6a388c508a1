/* A blend's keys and amendments, and what becomes of damaged state and records. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/play.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROW(...) ((const double[]){__VA_ARGS__})

enum {
    RECORD_ROOM = 1024
};

static char record[RECORD_ROOM];

static void assert_state_is(struct matlunch *learner, const char *state, size_t size)
{
    char *now = play_save(learner);
    assert_int_equal(matlunch_state_size(learner), size);
    assert_memory_equal(now, state, size);
    free(now);
}

/* The call returns this status, and leaves the saved state as it was. */
#define assert_changes_nothing(learner, call, status)                                              \
    do {                                                                                           \
        size_t size_before = matlunch_state_size(learner);                                         \
        char *state_before = play_save(learner);                                                   \
        assert_int_equal(call, status);                                                            \
        assert_state_is(learner, state_before, size_before);                                       \
        free(state_before);                                                                        \
    } while (0)

static struct matlunch_report forecast(struct matlunch *learner, const char *key, const double *x)
{
    struct matlunch_report report = {.record = record};
    assert_int_equal(matlunch_forecast(learner, key, x, &report, NULL), MATLUNCH_OK);
    return report;
}

static struct matlunch_report observe(struct matlunch *learner, const char *key, double y)
{
    struct matlunch_report report = {.record = record};
    assert_int_equal(matlunch_observe(learner, key, y, &report, NULL), MATLUNCH_OK);
    return report;
}

static void refuse_forecast(struct matlunch *learner, const char *key, const double *x,
                            enum matlunch_status status)
{
    struct matlunch_report report = {0};
    assert_changes_nothing(learner, matlunch_forecast(learner, key, x, &report, NULL), status);
}

static void refuse_observe(struct matlunch *learner, const char *key, double y,
                           enum matlunch_status status)
{
    struct matlunch_report report = {0};
    assert_changes_nothing(learner, matlunch_observe(learner, key, y, &report, NULL), status);
}

static const char *numbered(size_t number)
{
    static char key[32];
    snprintf(key, sizeof key, "day %zu", number);
    return key;
}

static void a_prompt_outcome_is_an_update(void **state)
{
    (void)state;
    struct matlunch *keyed = NEW_LEARNER("blend", .n = 2), *plain = NEW_LEARNER("blend", .n = 2);
    for (size_t t = 0; t < 50; t++) {
        double x[] = {sin((double)t), cos((double)t)}, y = sin((double)t + 0.3);
        struct matlunch_report wanted = play_labelled(plain, x, y);
        assert_close(forecast(keyed, numbered(t), x).forecast, wanted.forecast, 0);
        struct matlunch_report got = observe(keyed, numbered(t), y);
        assert_memory_equal(&got.totals, &wanted.totals, sizeof got.totals);
    }
    matlunch_free(keyed);
    matlunch_free(plain);
}

static void a_retry_changes_nothing(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("blend", .n = 3);
    assert_close(forecast(learner, "a", ROW(1, 3, NAN)).forecast, 2, 1e-15);
    play_labelled(learner, ROW(1, 3, 5), 1);
    struct matlunch_report again = forecast(learner, "a", ROW(1, 3, NAN));
    assert_close(again.forecast, 2, 1e-15);
    assert_int_equal(again.record_size, 0);
    refuse_forecast(learner, "a", ROW(1, 3, 0), MATLUNCH_CONFLICT);

    assert_close(observe(learner, "a", 5).loss, 9, 1e-14);
    refuse_observe(learner, "a", 5, MATLUNCH_NOT_FOUND);
    refuse_observe(learner, "b", 5, MATLUNCH_NOT_FOUND);
    refuse_forecast(learner, "a", ROW(1, 3, NAN), MATLUNCH_CONFLICT);
    matlunch_free(learner);
}

static void a_dropped_key_is_no_trial_and_is_free_again(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("blend", .n = 2);
    size_t size = matlunch_state_size(learner);
    char *fresh = play_save(learner);
    forecast(learner, "a", ROW(1, 3));
    assert_true(isnan(observe(learner, "a", NAN).loss));
    assert_state_is(learner, fresh, size);
    assert_close(forecast(learner, "a", ROW(2, 4)).forecast, 3, 1e-15);
    free(fresh);
    matlunch_free(learner);
}

static void bad_calls_are_refused(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("blend", .n = 2);
    char key[MATLUNCH_KEY_LIMIT + 2] = "";
    memset(key, 'k', MATLUNCH_KEY_LIMIT + 1);
    refuse_forecast(learner, key, ROW(1, 2), MATLUNCH_INVALID);
    refuse_forecast(learner, "", ROW(1, 2), MATLUNCH_INVALID);
    refuse_forecast(learner, "a", ROW(NAN, NAN), MATLUNCH_INVALID);
    refuse_forecast(learner, "a", ROW(1, 1e101), MATLUNCH_NUMERICAL);
    size_t size = forecast(learner, key + 1, ROW(1, 2)).record_size;
    assert_in_range(size, 1, matlunch_record_bound(matlunch_config_of(learner), MATLUNCH_X));
    refuse_observe(learner, key + 1, INFINITY, MATLUNCH_INVALID);
    refuse_observe(learner, key + 1, 1e101, MATLUNCH_NUMERICAL);

    static const size_t retired[] = {0, 1, 1, 2};
    assert_changes_nothing(learner, matlunch_amend(learner, retired, 2, 0, NULL), MATLUNCH_INVALID);
    for (size_t i = 1; i <= 2; i++)
        assert_changes_nothing(learner, matlunch_amend(learner, retired + i, 2, 1, NULL),
                               MATLUNCH_INVALID);
    assert_changes_nothing(learner, matlunch_amend(learner, NULL, 0, SIZE_MAX, NULL),
                           MATLUNCH_TOO_LARGE);
    matlunch_free(learner);

    learner = NEW_LEARNER("hedge", .n = 2);
    refuse_forecast(learner, "a", ROW(1, 0), MATLUNCH_INVALID);
    refuse_observe(learner, "a", 1, MATLUNCH_INVALID);
    assert_int_equal(matlunch_amend(learner, NULL, 0, 1, NULL), MATLUNCH_INVALID);
    assert_int_equal(matlunch_memory_of(learner),
                     matlunch_memory_bound(matlunch_config_of(learner)));
    matlunch_free(learner);
}

static void keys_are_limited_counted_and_remembered(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("blend", .n = 2);
    const struct matlunch_config *config = matlunch_config_of(learner);
    for (size_t i = 0; i < MATLUNCH_WAITING_LIMIT; i++) {
        size_t before = matlunch_memory_of(learner);
        forecast(learner, numbered(i), ROW(1, 3));
        assert_in_range(matlunch_memory_of(learner) - before, 16, matlunch_forecast_memory(config));
    }
    refuse_forecast(learner, "one more", ROW(1, 3), MATLUNCH_TOO_LARGE);
    assert_int_equal(forecast(learner, numbered(7), ROW(1, 3)).record_size, 0);
    assert_true(matlunch_state_size(learner) - matlunch_state_bound_of(config) <=
                matlunch_memory_of(learner) - matlunch_memory_bound(config));

    for (size_t i = 0; i <= MATLUNCH_OBSERVED_MEMORY; i++)
        observe(learner, numbered(i), 2.5);
    struct matlunch *loaded = play_reload(learner);
    assert_int_equal(matlunch_memory_of(loaded), matlunch_memory_of(learner));
    refuse_forecast(loaded, numbered(1), ROW(1, 3), MATLUNCH_CONFLICT);
    forecast(loaded, numbered(0), ROW(1, 3));
    matlunch_free(loaded);
    matlunch_free(learner);
}

static void a_waiting_key_outlives_its_experts(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("blend", .n = 2);
    forecast(learner, "a", ROW(1, 3));
    assert_int_equal(matlunch_amend(learner, (size_t[]){0}, 1, 2, NULL), MATLUNCH_OK);
    assert_int_equal(matlunch_config_of(learner)->n, 3);
    assert_close(forecast(learner, "a", ROW(3, NAN, NAN)).forecast, 2, 1e-15);
    refuse_forecast(learner, "a", ROW(3, 1, NAN), MATLUNCH_CONFLICT);

    /* The retired expert was right, and stays the comparator. */
    assert_close(observe(learner, "a", 1).totals.regret, 1, 1e-14);
    assert_close(play_labelled(learner, ROW(5, 5, NAN), 4).totals.regret, 1, 1e-14);

    struct matlunch_blend_stats stats;
    struct matlunch_expert experts[3];
    assert_int_equal(matlunch_blend_stats(learner, &stats, experts, NULL), MATLUNCH_OK);
    assert_true(stats.pending == 0 && experts[0].trials == 2 && experts[1].trials == 1 &&
                experts[2].trials == 0);
    assert_all_close(3, ROW(stats.mean_loss, experts[0].loss, experts[0].blend_loss), ROW(2, 5, 2),
                     1e-14);
    matlunch_free(learner);
}

static void a_new_expert_is_one_that_was_absent(void **state)
{
    (void)state;
    struct matlunch *amended = NEW_LEARNER("blend", .n = 2), *whole = NEW_LEARNER("blend", .n = 3);
    for (size_t t = 0; t < 100; t++) {
        if (t == 50)
            assert_int_equal(matlunch_amend(amended, NULL, 0, 1, NULL), MATLUNCH_OK);
        double x[] = {sin((double)t), cos((double)t), t < 50 ? NAN : 0.1};
        assert_close(play_labelled(amended, x, 0).forecast, play_labelled(whole, x, 0).forecast, 0);
    }
    matlunch_free(amended);
    matlunch_free(whole);
}

/* One with a retired expert, a waiting key and an observed one. */
static struct matlunch *eventful_blend(void)
{
    struct matlunch *learner = NEW_LEARNER("blend", .n = 3);
    for (size_t t = 0; t < 8; t++)
        play_labelled(learner, ROW(1, 2, (double)t), 2.5);
    forecast(learner, "a", ROW(1, 2, 3));
    forecast(learner, "b", ROW(1, NAN, 1e9));
    observe(learner, "a", 2);
    assert_int_equal(matlunch_amend(learner, (size_t[]){0}, 1, 1, NULL), MATLUNCH_OK);
    return learner;
}

/* Whatever was accepted must go on working, and be saved in a form that loads. */
static void assert_usable(struct matlunch *learner)
{
    struct matlunch_report report = {0};
    matlunch_observe(learner, "b", 3, &report, NULL);
    report = play_labelled(learner, ROW(1, 2, 4), 3);
    assert_close(report.forecast, 2.5, 1.5);
    assert_true(report.totals.regret <= report.totals.bound);
    matlunch_free(play_reload(learner));
}

static const unsigned char flips[] = {0x01, 0x40, 0x80, 0xff};

static void damaged_state_is_refused_or_harmless(void **state)
{
    (void)state;
    struct matlunch *learner = eventful_blend(), *loaded;
    size_t size = matlunch_state_size(learner), refused = 0;
    unsigned char *saved = (unsigned char *)play_save(learner);
    for (size_t i = 0; i < size; i++) {
        assert_int_not_equal(matlunch_load(saved, i, &loaded, NULL), MATLUNCH_OK);
        for (size_t f = 0; f < LENGTH(flips); f++) {
            saved[i] ^= flips[f];
            if (matlunch_load(saved, size, &loaded, NULL) == MATLUNCH_OK)
                assert_usable(loaded);
            refused += !loaded;
            matlunch_free(loaded);
            saved[i] ^= flips[f];
        }
    }
    assert_true(refused > size);
    free(saved);
    matlunch_free(learner);
}

static void replay_damaged(struct matlunch *before, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        assert_changes_nothing(before, matlunch_replay(before, record, i, NULL) != MATLUNCH_OK, 1);
        for (size_t f = 0; f < LENGTH(flips); f++) {
            struct matlunch *copy = play_reload(before);
            record[i] ^= (char)flips[f];
            if (matlunch_replay(copy, record, size, NULL) == MATLUNCH_OK) {
                assert_usable(copy);
            } else {
                char *saved = play_save(before);
                assert_state_is(copy, saved, matlunch_state_size(before));
                free(saved);
            }
            record[i] ^= (char)flips[f];
            matlunch_free(copy);
        }
    }
    assert_int_equal(matlunch_replay(before, record, size, NULL), MATLUNCH_OK);
    assert_changes_nothing(before, matlunch_replay(before, record, size, NULL), MATLUNCH_DAMAGED);
}

static void damaged_and_repeated_records_are_refused_or_harmless(void **state)
{
    (void)state;
    struct matlunch *learner = eventful_blend(), *follower = play_reload(learner);
    replay_damaged(follower, forecast(learner, "c", ROW(1, 2, 3)).record_size);
    replay_damaged(follower, observe(learner, "b", 2).record_size);
    replay_damaged(follower, observe(learner, "c", NAN).record_size);

    struct matlunch_report report = {.record = record};
    struct matlunch_trial trial = {MATLUNCH_X, ROW(1, 2, 3), .has_label = true, .label = 1};
    assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
    replay_damaged(follower, report.record_size);
    matlunch_free(follower);
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prompt_outcome_is_an_update),
        cmocka_unit_test(a_retry_changes_nothing),
        cmocka_unit_test(a_dropped_key_is_no_trial_and_is_free_again),
        cmocka_unit_test(bad_calls_are_refused),
        cmocka_unit_test(keys_are_limited_counted_and_remembered),
        cmocka_unit_test(a_waiting_key_outlives_its_experts),
        cmocka_unit_test(a_new_expert_is_one_that_was_absent),
        cmocka_unit_test(damaged_state_is_refused_or_harmless),
        cmocka_unit_test(damaged_and_repeated_records_are_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
