/* The mean, covariance, projections and blame of a centred learner, and its scale. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"
#include "tests/unit/support/rows.h"

#include <math.h>
#include <stdlib.h>

enum {
    N = 5,
    K = 2,
    LEARNED = 300,
    SCORED = 40,
};

struct description {
    double distance[SCORED], blame[SCORED][N], projection[SCORED][K];
};

static void describe(struct matlunch *learner, const double *rows, size_t count, bool learns,
                     struct description *got)
{
    struct matlunch_trial trial = {.values = rows, .rows = count};
    struct matlunch_report report = {.fields = {[MATLUNCH_DISTANCE] = got->distance,
                                                [MATLUNCH_BLAME] = *got->blame,
                                                [MATLUNCH_PROJECTION] = *got->projection}};
    assert_int_equal((learns ? matlunch_update : matlunch_score)(learner, &trial, &report, NULL),
                     MATLUNCH_OK);
}

/* Checks one row of a description against the first `count` rows. Projections may differ in sign.
 */
static void check_row(const double *rows, size_t count, const double *x,
                      const struct description *got, size_t row)
{
    double z[N], covariance[N * N], values[N], vectors[N * N], inverse[N * N];
    rows_moments(rows, count, N, z, covariance);
    oracle_eigen(MATLUNCH_REAL, N, covariance, values, vectors);
    for (size_t i = 0; i < N; i++) {
        z[i] = x[i] - z[i];
        values[i] = 1 / values[i];
    }
    oracle_compose(MATLUNCH_REAL, N, values, vectors, inverse);
    assert_close(got->distance[row], sqrt(oracle_quadratic(MATLUNCH_REAL, N, inverse, z)), 1e-6);
    for (size_t i = 0; i < N; i++) {
        double residual = 0, along = 0;
        for (size_t j = 0; j < N; j++) {
            residual += inverse[i * N + j] * z[j];
            along += vectors[(N - 1 - i) * N + j] * z[j];
        }
        assert_close(got->blame[row][i], residual * residual / inverse[i * N + i], 1e-6);
        if (i < K)
            assert_close(fabs(got->projection[row][i]), fabs(along), 1e-9);
    }
}

static void rows_are_described_before_they_are_learned(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = N, .k = K);
    double *rows = rows_draw(&(struct draw){1}, LEARNED + SCORED, N);
    struct description got;
    describe(learner, rows, SCORED, false, &got);
    assert_true(isnan(got.projection[0][0]) && isnan(got.projection[SCORED - 1][K - 1]));
    rows_learn(learner, rows, 20);
    for (size_t t = 20, size = 1; t < LEARNED; t += size, size = t == 100 ? 2 : 1) {
        describe(learner, rows + t * N, size, true, &got);
        for (size_t row = 0; row < size; row++)
            check_row(rows, t, rows + (t + row) * N, &got, row);
    }
    describe(learner, rows + LEARNED * N, SCORED, true, &got);
    for (size_t row = 0; row < SCORED; row++)
        check_row(rows, LEARNED, rows + (LEARNED + row) * N, &got, row);
    free(rows);
    matlunch_free(learner);
}

static void a_scale_puts_all_but_the_mean_in_its_units(void **state)
{
    (void)state;
    double scale[N] = {1e-80, 3, 1, 1e7, 1e80}, mean[N], covariance[N * N], got[N * N];
    double *rows = rows_draw(&(struct draw){2}, LEARNED, N), *raw = doubles(LEARNED * N);
    for (size_t i = 0; i < LEARNED * N; i++)
        raw[i] = rows[i] * scale[i % N];
    struct matlunch *first = NEW_LEARNER("pca", .n = N, .k = K, .scale = scale);
    rows_learn(first, raw, LEARNED - 1);
    struct matlunch *learner = play_reload(first);
    matlunch_free(first);
    play_x(learner, raw + (LEARNED - 1) * N);

    rows_moments(rows, LEARNED, N, mean, covariance);
    play_read(learner, MATLUNCH_COVARIANCE, got);
    assert_all_close(N * N, got, covariance, 1e-12);
    play_read(learner, MATLUNCH_MEAN, got);
    for (size_t i = 0; i < N; i++)
        assert_close(got[i] / scale[i], mean[i], 1e-12);
    struct description description;
    describe(learner, raw, 1, false, &description);
    check_row(rows, LEARNED, rows, &description, 0);
    play_refused(learner, (struct matlunch_trial){.values = (double[N]){1e30}}, MATLUNCH_NUMERICAL,
                 "scale");

    struct matlunch_config uncentred = {"hedge", .n = N, .scale = scale},
                           negative = {"pca", .n = N, .scale = scale};
    assert_int_equal(matlunch_resolve(&uncentred, NULL), MATLUNCH_INVALID);
    scale[N - 1] = -1;
    assert_int_equal(matlunch_resolve(&negative, NULL), MATLUNCH_INVALID);
    free(raw);
    free(rows);
    matlunch_free(learner);
}

/* The cloud turns through a whole circle, so no fixed anchor could keep the sign. */
static void projections_keep_their_sign_while_the_components_turn(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = 2, .half_life = 5);
    double projection, last = 0;
    for (int t = 0; t < 1400; t++) {
        double sign = t % 2 ? 1 : -1;
        struct matlunch_trial trial = {
            .values = (double[]){sign * cos(t / 200.0), sign * sin(t / 200.0)}};
        struct matlunch_report report = {.fields[MATLUNCH_PROJECTION] = &projection};
        assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
        assert_true(t < 5 || projection * last < 0);
        last = projection;
    }
    matlunch_free(learner);
}

static void a_distance_is_right_at_a_tiny_scale_or_else_unknown(void **state)
{
    (void)state;
    const double units[] = {1e-100, 1e-152, 1e-170};
    for (size_t u = 0; u < LENGTH(units); u++) {
        double *rows = rows_draw(&(struct draw){3}, LEARNED, N);
        struct matlunch *plain = NEW_LEARNER("pca", .n = N, .k = K),
                        *tiny = NEW_LEARNER("pca", .n = N, .k = K);
        struct description wanted, got;
        rows_learn(plain, rows, LEARNED);
        describe(plain, rows, 1, false, &wanted);
        for (size_t i = 0; i < LEARNED * N; i++)
            rows[i] *= units[u];
        rows_learn(tiny, rows, LEARNED);
        describe(tiny, rows, 1, false, &got);
        if (units[u] > 1e-155) {
            assert_close(*got.distance, *wanted.distance, 1e-6);
            assert_all_close(N, *got.blame, *wanted.blame, 1e-6);
        } else {
            assert_true(isnan(*got.distance) && isnan(**got.blame));
        }
        free(rows);
        matlunch_free(tiny);
        matlunch_free(plain);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_described_before_they_are_learned),
        cmocka_unit_test(a_scale_puts_all_but_the_mean_in_its_units),
        cmocka_unit_test(projections_keep_their_sign_while_the_components_turn),
        cmocka_unit_test(a_distance_is_right_at_a_tiny_scale_or_else_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
