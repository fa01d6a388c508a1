/* Saved state and records, for every learner in every space and mode. */
#include "lib/base/sections.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"
#include "tests/unit/support/roster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 5,
    SQUARE = 2 * N * N,
};

/* Bit for bit, but for the sum at the end, whose terms may have been added in other batches. */
static void assert_same_state(struct matlunch *a, struct matlunch *b)
{
    const struct matlunch_config *config = matlunch_config_of(a);
    size_t entries = config->space == MATLUNCH_CLASSICAL
                         ? config->n
                         : config->n * (config->n + 1) / 2 * oracle_width(config->space);
    size_t size = matlunch_state_size(a);
    size_t exact = size - entries * sizeof(double);
    assert_int_equal(matlunch_state_size(b), size);
    char *first = play_save(a), *second = play_save(b);
    assert_memory_equal(first, second, exact);
    assert_all_close(entries, memmove(second, second + exact, size - exact),
                     memmove(first, first + exact, size - exact), 1e-13);
    free(first);
    free(second);
}

static void assert_same_prediction(struct matlunch *a, struct matlunch *b)
{
    const struct matlunch_config *config = matlunch_config_of(a);
    struct matlunch_report first = roster_report(config, false);
    struct matlunch_report second = roster_report(config, false);
    assert_int_equal(matlunch_predict(a, &first, NULL), MATLUNCH_OK);
    assert_int_equal(matlunch_predict(b, &second, NULL), MATLUNCH_OK);
    assert_memory_equal(&first.totals, &second.totals, sizeof first.totals);
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (first.fields[field])
            assert_all_close(roster_field_length(config, field), second.fields[field],
                             first.fields[field], 1e-9);
    roster_release(&first);
    roster_release(&second);
}

/* Replays from an odd address, and then checks that the record cannot be applied twice. */
static void replay(struct matlunch *learner, const struct matlunch_report *report)
{
    char *shifted = (char *)doubles(report->record_size / sizeof(double) + 2);
    memcpy(shifted + 1, report->record, report->record_size);
    assert_int_equal(matlunch_replay(learner, shifted + 1, report->record_size, NULL), MATLUNCH_OK);
    assert_int_equal(matlunch_replay(learner, shifted + 1, report->record_size, NULL),
                     MATLUNCH_DAMAGED);
    free(shifted);
}

static void check_round_trips(const struct matlunch_config *config)
{
    struct matlunch *learner = play_new(*config);
    struct matlunch *follower = play_reload(learner);
    struct matlunch_report full = roster_report(config, true);
    struct matlunch_report bare = {.record = full.record};
    struct draw draw = {1};
    double values[SQUARE];
    for (int t = 0; t < 15; t++) {
        struct matlunch_trial trial = roster_trial(learner, t % 4, &draw, values);
        struct matlunch_report *report = t % 3 == 1 ? &full : &bare;
        assert_int_equal(matlunch_update(learner, &trial, report, NULL), MATLUNCH_OK);
        assert_true(report->record_size <= matlunch_record_bound(config, trial.kind));
        replay(follower, report);
        assert_same_prediction(learner, follower);
    }
    assert_same_state(learner, follower);
    assert_in_range(matlunch_state_bound_of(config), matlunch_state_size(learner),
                    matlunch_state_bound(config->space, config->n));

    struct matlunch *loaded = play_reload(learner);
    assert_same_state(learner, loaded);
    assert_same_prediction(learner, loaded);
    struct matlunch_trial trial = roster_trial(learner, MATLUNCH_X, &draw, values);
    struct matlunch_totals next = play(learner, trial).totals;
    assert_close(play(loaded, trial).totals.regret, next.regret, 1e-6);
    assert_close(play(follower, trial).totals.regret, next.regret, 1e-6);
    roster_release(&full);
    matlunch_free(loaded);
    matlunch_free(follower);
    matlunch_free(learner);
}

static void loading_and_replaying_rebuild_the_learner(void **state)
{
    (void)state;
    roster_visit(N, check_round_trips);
}

/* Overwrites one word with a troublesome number, or flips one bit. */
static void damage(struct draw *draw, char *bytes, size_t size)
{
    const double numbers[] = {NAN, INFINITY, -1e308, 1e280, -1e250, 1e200, 1e100, -3, 0, 1e-320};
    if (draw_below(draw, 2))
        memcpy(bytes + draw_below(draw, size - 7), numbers + draw_below(draw, LENGTH(numbers)), 8);
    else
        ((unsigned char *)bytes)[draw_below(draw, size)] ^= 1U << draw_below(draw, 8);
}

/* Whatever was accepted must play on, with finite totals or a refusal, and save again. */
static void play_on(struct matlunch *learner, const struct matlunch_trial *trial)
{
    struct matlunch_report report = roster_report(matlunch_config_of(learner), true);
    for (int t = 0; t < 2; t++)
        if (matlunch_update(learner, trial, &report, NULL) == MATLUNCH_OK)
            assert_true(isfinite(report.totals.regret) && !isinf(report.totals.bound));
    matlunch_free(play_reload(learner));
    roster_release(&report);
}

static void check_damage(const struct matlunch_config *config)
{
    struct matlunch *learner = play_new(*config), *loaded;
    struct matlunch_report report = roster_report(config, true);
    struct draw draw = {config->seed + 100 * strlen(config->learner) + 1000 * config->space};
    double values[SQUARE];
    struct matlunch_trial trial;
    char *saved = NULL;
    size_t size = 0;
    for (int t = 0; t < N + 3; t++) {
        free(saved);
        saved = play_save(learner);
        size = matlunch_state_size(learner);
        trial = roster_trial(learner, config->seed % 4, &draw, values);
        assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
    }
    char *bytes = (char *)doubles((size + report.record_size) / sizeof(double) + 1);
    for (int attempt = 0; attempt < 12; attempt++) {
        memcpy(bytes, saved, size);
        damage(&draw, bytes, size);
        struct matlunch_config peeked;
        if (!matlunch_peek(bytes, size, &peeked, NULL) && matlunch_work_bound(&peeked) < 1e7 &&
            !matlunch_load(bytes, size, &loaded, NULL)) {
            play_on(loaded, &trial);
            matlunch_free(loaded);
        }
        assert_int_not_equal(matlunch_load(saved, draw_below(&draw, size), &loaded, NULL), 0);

        assert_int_equal(matlunch_load(saved, size, &loaded, NULL), MATLUNCH_OK);
        memcpy(bytes, report.record, report.record_size);
        damage(&draw, bytes, report.record_size);
        if (matlunch_replay(loaded, bytes, report.record_size, NULL) == MATLUNCH_OK) {
            play_on(loaded, &trial);
        } else {
            replay(loaded, &report);
            assert_same_prediction(learner, loaded);
        }
        matlunch_free(loaded);
    }
    free(bytes);
    free(saved);
    roster_release(&report);
    matlunch_free(learner);
}

static void damaged_bytes_are_refused_or_harmless(void **state)
{
    (void)state;
    roster_visit(N, check_damage);
}

static void peeking_gives_the_settings_or_the_fault(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = 4, .k = 3, .seed = 9, .half_life = 2.5);
    char *saved = play_save(learner);
    size_t size = matlunch_state_size(learner);
    struct matlunch_config config;
    assert_int_equal(matlunch_peek(saved, size, &config, NULL), MATLUNCH_OK);
    assert_string_equal(config.learner, "pca");
    assert_true(config.n == 4 && config.k == 3 && config.seed == 9 && config.half_life == 2.5 &&
                config.center == MATLUNCH_ON);
    assert_int_equal(matlunch_peek(saved, size - 1, &config, NULL), MATLUNCH_DAMAGED);
    assert_int_equal(matlunch_peek(NULL, 0, &config, NULL), MATLUNCH_DAMAGED);
    saved[8]++;
    assert_int_equal(matlunch_peek(saved, size, &config, NULL), MATLUNCH_NEWER_FORMAT);
    free(saved);
    matlunch_free(learner);
}

static void an_unknown_section_is_refused_as_newer(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = 3), *follower = play_reload(learner),
                    *loaded;
    char bytes[2048];
    struct matlunch_report report = {.record = bytes};
    struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, (double[3]){1, 2, 3});
    struct matlunch_error error;
    assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
    struct writer writer = {bytes, report.record_size};
    writer_put(&writer, "novelty", "", 0);
    assert_int_equal(matlunch_replay(follower, bytes, writer.size, &error), MATLUNCH_NEWER_FORMAT);
    assert_non_null(strstr(error.message, "novelty"));
    bytes[7]++;
    assert_int_equal(matlunch_replay(follower, bytes, report.record_size, NULL),
                     MATLUNCH_NEWER_FORMAT);
    assert_int_equal(matlunch_totals_of(follower).t, 0);

    matlunch_save(learner, bytes);
    writer.size = matlunch_state_size(learner);
    writer_put(&writer, "novelty", "", 0);
    assert_int_equal(matlunch_load(bytes, writer.size, &loaded, &error), MATLUNCH_NEWER_FORMAT);
    assert_non_null(strstr(error.message, "novelty"));
    matlunch_free(follower);
    matlunch_free(learner);
}

static void records_are_small(void **state)
{
    (void)state;
    struct matlunch_config matrix = {"kt", .n = 8, .k = 1};
    struct matlunch_config classical = {"kt", MATLUNCH_CLASSICAL, 1000000, .k = 1};
    assert_true(matlunch_record_bound(&classical, MATLUNCH_OUTCOME) <= 256);
    struct matlunch *learner = play_new(matrix);
    struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, (double[8]){1, 2, 3});
    char record[512];
    struct matlunch_report report = {.record = record};
    assert_true(matlunch_record_bound(&matrix, MATLUNCH_X) <= sizeof record);
    assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
    assert_true(report.record_size <= 150 + 8 * sizeof(double));
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_and_replaying_rebuild_the_learner),
        cmocka_unit_test(damaged_bytes_are_refused_or_harmless),
        cmocka_unit_test(peeking_gives_the_settings_or_the_fault),
        cmocka_unit_test(an_unknown_section_is_refused_as_newer),
        cmocka_unit_test(records_are_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
