/* Merging and comparing two learners. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"
#include "tests/unit/support/roster.h"
#include "tests/unit/support/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 4,
    SQUARE = 2 * N * N,
};

static void check_shards(const struct matlunch_config *config)
{
    struct matlunch *shards[] = {play_new(*config), play_new(*config)}, *whole = play_new(*config);
    struct draw draw = {config->seed};
    double values[SQUARE], total = 0;
    for (int t = 0; t < 30; t++) {
        struct matlunch_trial trial = roster_trial(whole, t % 4, &draw, values);
        play(whole, trial);
        total += play(shards[t % 3 == 0], trial).loss;
    }
    struct matlunch_error error;
    if (matlunch_merge(shards[0], shards[1], NULL, &error)) {
        assert_false(matlunch_takes_blocks(config));
        assert_non_null(strstr(error.message, config->learner));
    } else if (config->half_life == 0) {
        struct matlunch_totals totals = matlunch_totals_of(shards[0]);
        assert_true(totals.t == 30 && isnan(totals.bound));
        assert_close(totals.total_loss, total, 1e-12);
        assert_close(totals.best_loss, matlunch_totals_of(whole).best_loss, 1e-10);
    }
    struct matlunch *loaded = play_reload(shards[0]);
    struct matlunch_trial trial = roster_trial(whole, MATLUNCH_X, &draw, values);
    assert_close(play(shards[0], trial).totals.regret, play(loaded, trial).totals.regret, 1e-6);
    matlunch_free(loaded);
    matlunch_free(whole);
    matlunch_free(shards[0]);
    matlunch_free(shards[1]);
}

static void merged_shards_end_as_the_whole_would(void **state)
{
    (void)state;
    roster_visit(N, check_shards);
}

static void a_shard_may_have_another_order_and_scale(void **state)
{
    (void)state;
    const size_t order[N] = {2, 0, 3, 1};
    double *rows = rows_draw(&(struct draw){1}, 100, N), shuffled[60][N], mean[N],
           covariance[N * N], got[N * N];
    for (size_t i = 0; i < 60 * N; i++)
        shuffled[i / N][order[i % N]] = rows[40 * N + i] += 3;
    struct matlunch *learner = NEW_LEARNER("pca", .n = N), *empty = NEW_LEARNER("pca", .n = N);
    struct matlunch *other =
        NEW_LEARNER("pca", .n = N, .k = 2, .scale = (double[N]){1e-9, 2, 3, 1e9});
    rows_learn(learner, rows, 40);
    rows_learn(other, *shuffled, 60);
    assert_int_equal(matlunch_merge(learner, other, (size_t[N]){0, 1, 1, 3}, NULL),
                     MATLUNCH_INVALID);
    assert_int_equal(matlunch_merge(learner, other, order, NULL), MATLUNCH_OK);
    assert_int_equal(matlunch_merge(learner, empty, NULL, NULL), MATLUNCH_OK);
    assert_int_equal(matlunch_merge(empty, learner, NULL, NULL), MATLUNCH_OK);
    rows_moments(rows, 100, N, mean, covariance);
    play_read(empty, MATLUNCH_MEAN, got);
    assert_all_close(N, got, mean, 1e-12);
    play_read(empty, MATLUNCH_COVARIANCE, got);
    assert_all_close(N * N, got, covariance, 1e-12);
    free(rows);
    matlunch_free(other);
    matlunch_free(empty);
    matlunch_free(learner);
}

static void totals_are_merged_in_this_scale(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = 2);
    struct matlunch *other = NEW_LEARNER("pca", .n = 2, .scale = (double[]){64, 64});
    struct draw draw = {1};
    struct matlunch_report alone, merged = {0};
    for (int t = 0; t < 100; t++) {
        double x[2];
        draw_normals(&draw, 2, x);
        alone = play_x(learner, x);
        play_x(other, x);
    }
    assert_int_equal(matlunch_merge(learner, other, NULL, NULL), MATLUNCH_OK);
    assert_int_equal(matlunch_predict(learner, &merged, NULL), MATLUNCH_OK);
    assert_close(merged.totals.total_loss, 2 * alone.totals.total_loss, 1e-9);
    assert_close(merged.totals.regret, 2 * alone.totals.regret, 1e-9);
    matlunch_free(other);
    matlunch_free(learner);
}

static void rows_of_shards_that_lie_far_apart_are_no_outliers(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = 2), *other = NEW_LEARNER("pca", .n = 2);
    for (int t = 0; t < 20; t++) {
        play_x(learner, (double[]){t % 2, 0});
        play_x(other, (double[]){t % 2, 1e4});
    }
    assert_int_equal(matlunch_merge(learner, other, NULL, NULL), MATLUNCH_OK);
    play_refused(learner, play_trial(learner, MATLUNCH_X, (double[]){0, 2e6}), MATLUNCH_OUTLIER,
                 "1e+04");
    assert_int_equal(play_x(learner, (double[]){0, 1e4}).totals.t, 41);
    matlunch_free(other);
    matlunch_free(learner);
}

static void a_mismatch_is_named_and_changes_nothing(void **state)
{
    (void)state;
    const struct {
        struct matlunch_config config;
        const char *words;
    } cases[] = {
        {{"hedge", .n = 3}, "n is 2 here and 3"},
        {{"hedge", MATLUNCH_COMPLEX, .n = 2}, "space"},
        {{"hedge", .n = 2, .center = MATLUNCH_ON}, "center"},
        {{"ftl", .n = 2}, "hedge here and ftl"},
        {{"hedge", .n = 2, .half_life = 5}, "half_life"},
        {{"monitor", .n = 2}, "is monitor"},
        {{"hedge", .n = 2}, "settings allow"},
    };
    struct matlunch *learner = NEW_LEARNER("hedge", .n = 2, .eta = 1);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct matlunch *other = play_new(cases[i].config);
        play_x(other, (double[4]){50, 1});
        struct matlunch_error error;
        assert_int_equal(matlunch_merge(learner, other, NULL, &error), MATLUNCH_INVALID);
        assert_non_null(strstr(error.message, cases[i].words));
        assert_true(matlunch_totals_of(learner).t == 0 &&
                    !isnan(matlunch_totals_of(learner).bound));
        matlunch_free(other);
    }
    matlunch_free(learner);
}

/* For two pure states the fidelity is |u* v|^2, and S - R has the eigenvalues +-sqrt(1 - that). */
static void pure_states_compare_by_their_overlap(void **state)
{
    (void)state;
    for (int space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++) {
        size_t length = N * oracle_width(space);
        struct draw draw = {2};
        double u[2 * N], v[2 * N], difference[SQUARE] = {0}, changes[2], directions[4 * N];
        draw_unit(&draw, length, u);
        draw_unit(&draw, length, v);
        struct matlunch *learner = NEW_LEARNER("kt", space, N, .k = 2),
                        *other = NEW_LEARNER("ftl", space, N);
        struct matlunch_comparison got = {.changes = changes, .directions = directions};
        play_x(learner, u);
        assert_int_equal(matlunch_compare(learner, other, NULL, &got, NULL), MATLUNCH_INVALID);
        play_x(other, v);
        assert_int_equal(matlunch_compare(learner, other, NULL, &got, NULL), MATLUNCH_OK);

        oracle_add_dyad(space, N, 1, 1, v, difference);
        double overlap = oracle_quadratic(space, N, difference, u);
        oracle_add_dyad(space, N, 1, -1, u, difference);
        assert_close(got.fidelity, overlap, 1e-13);
        assert_true(isnan(got.frechet));
        for (size_t i = 0; i < 2; i++) {
            assert_close(fabs(changes[i]), sqrt(1 - overlap), 1e-13);
            assert_close(oracle_quadratic(space, N, difference, directions + i * length),
                         changes[i], 1e-13);
        }
        matlunch_free(other);
        matlunch_free(learner);
    }
}

static void diagonal_sums_compare_by_their_closed_forms(void **state)
{
    (void)state;
    double change, direction[3];
    struct matlunch_comparison got = {.changes = &change, .directions = direction};
    struct matlunch *learner = NEW_LEARNER("pca", .n = 3),
                    *other = NEW_LEARNER("pca", .n = 3, .scale = (double[]){2, 5, 7});
    rows_learn(learner, (double[]){2, 0, 7, -2, 0, 7}, 2); /* variances 4, 0, 0 */
    rows_learn(other, (double[]){1, 3, 4, -1, 3, 4, 1, -3, 4, -1, -3, 4}, 4); /* 1, 9, 0 */
    assert_int_equal(matlunch_compare(learner, other, NULL, &got, NULL), MATLUNCH_OK);
    assert_close(got.frechet, 9 + 1 + 9, 1e-12);
    assert_close(got.fidelity, 0.1, 1e-14);
    assert_int_equal(matlunch_compare(other, other, NULL, &got, NULL), MATLUNCH_OK);
    assert_close(got.frechet + change, 0, 1e-14);
    matlunch_free(other);
    matlunch_free(learner);

    learner = NEW_LEARNER("hedge", MATLUNCH_CLASSICAL, 3);
    other = NEW_LEARNER("hedge", MATLUNCH_CLASSICAL, 3);
    play_loss(learner, (double[]){1, 1, 0});
    play_loss(other, (double[]){1, 0, 3});
    assert_int_equal(matlunch_compare(learner, other, NULL, &got, NULL), MATLUNCH_OK);
    assert_close(got.fidelity, 0.125, 1e-15);
    assert_true(change == 0.75 && direction[2] == 1);
    play_loss(other, (double[]){0, -1, 0});
    assert_int_equal(matlunch_compare(learner, other, NULL, &got, NULL), MATLUNCH_INVALID);
    matlunch_free(other);
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_shards_end_as_the_whole_would),
        cmocka_unit_test(a_shard_may_have_another_order_and_scale),
        cmocka_unit_test(totals_are_merged_in_this_scale),
        cmocka_unit_test(rows_of_shards_that_lie_far_apart_are_no_outliers),
        cmocka_unit_test(a_mismatch_is_named_and_changes_nothing),
        cmocka_unit_test(pure_states_compare_by_their_overlap),
        cmocka_unit_test(diagonal_sums_compare_by_their_closed_forms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
