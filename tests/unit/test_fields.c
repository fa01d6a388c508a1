/* Draws, components and the history. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 5,
    K = 2,
    SEEDS = 3000,
};

static double complex overlap(enum matlunch_space space, const double *a, const double *b)
{
    double complex sum = 0;
    for (size_t i = 0; i < N; i++)
        sum += space == MATLUNCH_COMPLEX
                   ? (a[2 * i] - I * a[2 * i + 1]) * (b[2 * i] + I * b[2 * i + 1])
                   : a[i] * b[i];
    return sum;
}

static void assert_orthonormal(enum matlunch_space space, size_t count, const double *rows)
{
    size_t length = N * oracle_width(space);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            assert_close(cabs(overlap(space, rows + i * length, rows + j * length)), i == j, 1e-12);
}

/* Three dyads in five dimensions leave distinct eigenvalues and a repeated one. */
static void assert_draws_average_to_the_density(struct matlunch_config config,
                                                enum matlunch_field field, size_t rows)
{
    size_t length = N * oracle_width(config.space);
    double *xs = draw_stream(&(struct draw){1}, STREAM_DECAYING, config.space, N, 3);
    double mean[2 * N * N] = {0}, density[2 * N * N], drawn[2 * K * N];
    for (config.seed = 0; config.seed < SEEDS; config.seed++) {
        struct matlunch *learner = play_new(config);
        for (size_t t = 0; t < 3; t++)
            play_x(learner, xs + t * length);
        play_read(learner, field, drawn);
        assert_orthonormal(config.space, rows, drawn);
        for (size_t i = 0; i < rows; i++)
            oracle_add_dyad(config.space, N, 1, 1.0 / SEEDS / (double)rows, drawn + i * length,
                            mean);
        play_read(learner, MATLUNCH_DENSITY, density);
        matlunch_free(learner);
    }
    assert_all_close(N * length, mean, density, 0.02);
    free(xs);
}

static void directions_and_subspaces_average_to_the_density(void **state)
{
    (void)state;
    for (int space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++) {
        struct matlunch_config pca = {"pca", space, N, K, .eta = 1, .center = MATLUNCH_OFF};
        assert_draws_average_to_the_density(pca, MATLUNCH_SUBSPACE, K);
        assert_draws_average_to_the_density((struct matlunch_config){"kt", space, .n = N},
                                            MATLUNCH_DIRECTION, 1);
        assert_draws_average_to_the_density((struct matlunch_config){"hedge", space, N, .eta = 1},
                                            MATLUNCH_DIRECTION, 1);
    }
}

static void choices_follow_the_weights(void **state)
{
    (void)state;
    double shares[3] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct matlunch *learner = NEW_LEARNER("kt", MATLUNCH_CLASSICAL, 3, .seed = seed);
        play_outcome(learner, 1);
        double choice;
        play_read(learner, MATLUNCH_CHOICE, &choice);
        shares[(size_t)choice] += 1.0 / SEEDS;
        matlunch_free(learner);
    }
    assert_all_close(3, shares, ((double[]){0.2, 0.6, 0.2}), 0.03);
}

static void follow_components(enum matlunch_space space, enum stream stream)
{
    enum {
        TRIALS = 40
    };
    struct matlunch *learner = NEW_LEARNER("kt", space, N, .k = N);
    size_t length = N * oracle_width(space);
    double *xs = draw_stream(&(struct draw){2}, stream, space, N, TRIALS);
    double sum[2 * N * N] = {0}, rows[2][2 * N * N], variances[N];
    for (size_t t = 0; t < TRIALS; t++) {
        double *now = rows[t % 2], *last = rows[1 - t % 2];
        struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, xs + t * length);
        struct matlunch_report report = {
            .fields = {[MATLUNCH_COMPONENTS] = now, [MATLUNCH_VARIANCES] = variances}};
        assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
        oracle_add_dyad(space, N, 1, 1, trial.values, sum);
        assert_orthonormal(space, N, now);
        double values[N];
        oracle_eigen(space, N, sum, values, NULL);
        for (size_t i = 0; i < N; i++) {
            assert_close(oracle_quadratic(space, N, sum, now + i * length), values[N - 1 - i],
                         1e-9);
            assert_close(variances[i] * (double)(t + 1), values[N - 1 - i], 1e-11);
            double complex turn = t ? overlap(space, last + i * length, now + i * length) : 1;
            assert_true(creal(turn) > -1e-9 && fabs(cimag(turn)) < 1e-9);
        }
    }
    free(xs);
    matlunch_free(learner);
}

static void components_are_eigenvectors_that_never_flip(void **state)
{
    (void)state;
    for (int space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++)
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            follow_components(space, stream);
}

/* As one feature's unit shrinks, the other eigenpairs tend to those of the scatter that is left
 * after regressing on it. That matrix is well scaled, and has a zero of its own for the feature. */
static void assert_lesser_components(const char *name, size_t n, double stretch)
{
    size_t k = n - 1, big = n / 2, count = 3 * n;
    struct matlunch *learner = NEW_LEARNER(name, .n = n, .k = k, .center = MATLUNCH_OFF);
    double *xs = draw_stream(&(struct draw){n}, STREAM_ISOTROPIC, MATLUNCH_REAL, n, count);
    double *scatter = doubles(n * n), *rows = doubles(n * n);
    double *values = doubles(n), *variances = doubles(n);
    for (double *x = xs; x < xs + count * n; x += n) {
        oracle_add_dyad(MATLUNCH_REAL, n, 1, 1, x, scatter);
        x[big] *= stretch;
        play_x(learner, x);
    }
    memcpy(values, scatter + big * n, n * sizeof *values);
    oracle_add_dyad(MATLUNCH_REAL, n, 1, -1 / values[big], values, scatter);
    oracle_eigen(MATLUNCH_REAL, n, scatter, values, NULL);

    play_read(learner, MATLUNCH_VARIANCES, variances);
    play_read(learner, MATLUNCH_COMPONENTS, rows);
    bool descends = strcmp(name, "pca") == 0;
    for (size_t i = descends; i < k; i++) {
        double wanted = values[descends ? n - i : i + 1];
        assert_close(variances[i] * (double)count, wanted, 1e-10);
        assert_close(oracle_quadratic(MATLUNCH_REAL, n, scatter, rows + i * n), wanted, 1e-10);
    }
    double *buffers[] = {xs, scatter, rows, values, variances};
    for (size_t i = 0; i < LENGTH(buffers); i++)
        free(buffers[i]);
    matlunch_free(learner);
}

static void one_huge_feature_blurs_no_component(void **state)
{
    (void)state;
    const double stretches[] = {1e7, 1e18};
    for (size_t i = 0; i < LENGTH(stretches); i++) {
        assert_lesser_components("pca", N, stretches[i]);
        assert_lesser_components("pca", 45, stretches[i]);
        assert_lesser_components("hedge", 45, stretches[i]);
    }
}

static void a_huge_feature_leaves_no_negative_error(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = 45);
    struct draw draw = {5};
    for (int t = 0; t < 100; t++) {
        double x[45];
        draw_normals(&draw, LENGTH(x), x);
        x[0] *= 1e12;
        assert_true(play_x(learner, x).totals.best_loss >= 0);
    }
    matlunch_free(learner);
}

/* Large enough that the living learner's eigenbasis is a chain of updates, unlike the loaded one's.
 */
static void a_reload_changes_no_draw(void **state)
{
    (void)state;
    enum {
        LARGE = 70,
        ROWS = 5,
        TRIALS = 30
    };
    const enum matlunch_field fields[] = {MATLUNCH_DIRECTION, MATLUNCH_SUBSPACE,
                                          MATLUNCH_COMPONENTS};
    for (int stream = 0; stream <= STREAM_LOW_RANK; stream++) {
        struct matlunch *learner = NEW_LEARNER("pca", .n = LARGE, .k = ROWS, .eta = 2);
        double *xs = draw_stream(&(struct draw){3}, stream, MATLUNCH_REAL, LARGE, TRIALS);
        for (size_t t = 0; t < TRIALS; t++) {
            play_x(learner, xs + t * LARGE);
            if (t % 7 != 1)
                continue;
            struct matlunch *copy = play_reload(learner);
            for (size_t f = 0; f < LENGTH(fields); f++) {
                double first[ROWS * LARGE] = {0}, second[ROWS * LARGE] = {0};
                play_read(learner, fields[f], first);
                play_read(copy, fields[f], second);
                assert_all_close(LENGTH(first), second, first, 1e-9);
            }
            matlunch_free(copy);
        }
        free(xs);
        matlunch_free(learner);
    }
}

static void the_history_samples_the_run_evenly(void **state)
{
    (void)state;
    enum {
        TRIALS = 1100
    };
    struct matlunch *learner = NEW_LEARNER("kt", MATLUNCH_CLASSICAL, 3);
    struct matlunch_totals run[TRIALS + 1];
    struct matlunch_point points[MATLUNCH_HISTORY_LIMIT];
    assert_int_equal(matlunch_history(learner, points), 0);
    for (size_t t = 1; t <= TRIALS; t++) {
        run[t] = play_outcome(learner, t * t % 3).totals;
        size_t count = matlunch_history(learner, points);
        assert_in_range(count, t < 64 ? t : 64, MATLUNCH_HISTORY_LIMIT);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(points[i].t, i + 1 < count ? (i + 1) * points[0].t : t);
            assert_close(points[i].regret, run[points[i].t].regret, 0);
            assert_close(points[i].bound, run[points[i].t].bound, 0);
        }
    }
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(directions_and_subspaces_average_to_the_density),
        cmocka_unit_test(choices_follow_the_weights),
        cmocka_unit_test(components_are_eigenvectors_that_never_flip),
        cmocka_unit_test(one_huge_feature_blurs_no_component),
        cmocka_unit_test(a_huge_feature_leaves_no_negative_error),
        cmocka_unit_test(a_reload_changes_no_draw),
        cmocka_unit_test(the_history_samples_the_run_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
