/* Mahalanobis distances and their contributions. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"

#include <math.h>

enum {
    N = 4
};

struct measure {
    double distance;
    double contributions[N], blame[N];
};

static struct measure measure(struct matlunch *learner, const double *x, bool learn)
{
    struct measure result;
    struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, x);
    struct matlunch_report report = {.fields = {[MATLUNCH_DISTANCE] = &result.distance,
                                                [MATLUNCH_CONTRIBUTIONS] = result.contributions,
                                                [MATLUNCH_BLAME] = result.blame}};
    assert_int_equal((learn ? matlunch_update : matlunch_score)(learner, &trial, &report, NULL),
                     MATLUNCH_OK);
    return result;
}

static void draw_correlated(struct draw *draw, double *x)
{
    draw_normals(draw, N, x);
    for (size_t i = 1; i < N; i++)
        x[i] += 0.8 * x[i - 1] + 2;
}

/* From the raw moments, through the eigenvectors of the covariance. */
static struct measure textbook(const double *first, const double *second, double mass,
                               const double *x)
{
    double covariance[N * N], inverse[N * N], values[N], vectors[N * N], z[N];
    for (size_t i = 0; i < N; i++) {
        z[i] = x[i] - first[i] / mass;
        for (size_t j = 0; j < N; j++)
            covariance[i * N + j] = (second[i * N + j] - first[i] * first[j] / mass) / mass;
    }
    oracle_eigen(MATLUNCH_REAL, N, covariance, values, vectors);
    for (size_t i = 0; i < N; i++)
        values[i] = 1 / values[i];
    oracle_compose(MATLUNCH_REAL, N, values, vectors, inverse);
    struct measure result = {.distance = sqrt(oracle_quadratic(MATLUNCH_REAL, N, inverse, z))};
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++)
            result.contributions[i] += z[i] * inverse[i * N + j] * z[j];
    return result;
}

static void assert_same(struct measure got, struct measure wanted, double tolerance)
{
    assert_close(got.distance, wanted.distance, tolerance * wanted.distance);
    assert_all_close(N, got.contributions, wanted.contributions,
                     tolerance * largest(N, wanted.contributions));
}

static void follow_textbook(double half_life, const double *units)
{
    struct matlunch *learner = NEW_LEARNER("pca", .n = N, .half_life = half_life);
    struct draw draw = {1};
    double keep = half_life > 0 ? pow(0.5, 1 / half_life) : 1;
    double first[N] = {0}, second[N * N] = {0}, mass = 0, x[N], scaled[N];
    for (int t = 0; t < 700; t++) {
        draw_correlated(&draw, x);
        for (size_t i = 0; i < N; i++)
            scaled[i] = units[i] * x[i];
        if (t % 97 > 92 || t % 7 == 6) { /* unasked, for longer than the factor follows, or once */
            play_x(learner, scaled);
        } else if (t > N) {
            assert_same(measure(learner, scaled, true), textbook(first, second, mass, x), 1e-6);
        } else {
            struct measure early = measure(learner, scaled, true);
            assert_true(isnan(early.distance) && isnan(early.contributions[N - 1]));
        }
        oracle_add_dyad(MATLUNCH_REAL, N, keep, 1, x, second);
        for (size_t i = 0; i < N; i++)
            first[i] = keep * first[i] + x[i];
        mass = keep * mass + 1;
    }
    matlunch_free(learner);
}

static void matches_the_textbook_in_any_units(void **state)
{
    (void)state;
    const double units[][N] = {{1, 1, 1, 1}, {1e-8, 1, 1e8, -3}, {1e90, 1e-90, 1, 1e40}};
    for (size_t u = 0; u < LENGTH(units); u++) {
        follow_textbook(0, units[u]);
        follow_textbook(20, units[u]);
    }
}

static void a_constant_that_moves_is_far_but_finite(void **state)
{
    (void)state;
    const double constants[] = {0, 0.1, 1e9};
    for (size_t c = 0; c < LENGTH(constants); c++) {
        struct matlunch *learner = NEW_LEARNER("pca", .n = N);
        struct draw draw = {2};
        double x[N];
        for (int t = 0; t < 200; t++) {
            draw_correlated(&draw, x);
            x[2] = constants[c];
            double distance = measure(learner, x, true).distance;
            assert_true(t < 20 || distance < 7);
        }
        x[2] += 1;
        struct measure moved = measure(learner, x, true);
        assert_true(moved.distance > 1e6 && moved.distance < 1e13);
        assert_close(moved.contributions[2] / moved.distance / moved.distance, 1, 1e-9);
        assert_close(measure(learner, x, false).distance, sqrt(200), 1);
        matlunch_free(learner);
    }
}

/* The last feature is the sum of two others. On that plane it adds nothing to the distance. */
static void collinear_features_count_once(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = N);
    struct matlunch *reduced = NEW_LEARNER("pca", .n = N - 1);
    struct draw draw = {3};
    double x[N];
    for (int t = 0; t < 600; t++) {
        draw_correlated(&draw, x);
        x[3] = x[0] + x[1];
        double with = measure(learner, x, true).distance;
        double without = measure(reduced, x, true).distance;
        if (t > N)
            assert_close(with, without, 1e-6 * without);
    }
    struct matlunch *copy = play_reload(learner);
    assert_same(measure(copy, x, false), measure(learner, x, false), 1e-3);
    x[3] += 0.1;
    assert_true(measure(learner, x, false).distance > 1e3);
    assert_same(measure(copy, x, false), measure(learner, x, false), 1e-3);
    matlunch_free(copy);
    matlunch_free(reduced);
    matlunch_free(learner);
}

/* Any one of the relation's features explains all of the distance. */
static void a_broken_relation_is_blamed_on_its_features_alike(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = N);
    struct draw draw = {3};
    for (int t = 0; t < 200; t++) {
        double x[N];
        draw_correlated(&draw, x);
        x[3] = x[0] + x[1];
        measure(learner, x, true);
        if (t <= N || t % 7)
            continue;
        x[3] += 0.5;
        struct measure got = measure(learner, x, false);
        double square = got.distance * got.distance;
        for (size_t i = 0; i < N; i++)
            assert_close(got.blame[i] / square, i != 2, 1e-4);
    }
    matlunch_free(learner);
}

static void a_feature_that_stops_moving_is_never_blamed(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = N, .half_life = 20);
    struct draw draw = {4};
    for (int t = 0; t < 3000; t++) {
        double x[N];
        draw_correlated(&draw, x);
        x[0] = t < 50 ? x[0] : 0.1;
        double blame = measure(learner, x, true).blame[0];
        if (t > 500)
            assert_close(blame, 0, 1e-4);
    }
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_textbook_in_any_units),
        cmocka_unit_test(a_constant_that_moves_is_far_but_finite),
        cmocka_unit_test(collinear_features_count_once),
        cmocka_unit_test(a_broken_relation_is_blamed_on_its_features_alike),
        cmocka_unit_test(a_feature_that_stops_moving_is_never_blamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
