/* sketch and fpl-fixed, against plain LAPACK and the sketch's known mean play. */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/core/dice.h"
#include "lib/core/learner.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"

enum losses {
    DENSE,
    SWITCHING, /* diagonal, and the quiet coordinate changes */
    BLOCKS,    /* two, whose least eigenvalues cross */
    CLUSTERED, /* four quiet directions within 1e-6 a trial, taking turns to lead */
    SINGULAR,
    DYADS, /* ill-conditioned */
    LOSSES_COUNT,
};

static double eigenvalue(enum losses losses, size_t i, size_t n, size_t t, struct draw *draw)
{
    double noise = draw_uniform(draw);
    switch (losses) {
    case SWITCHING:
        return i != (t < 15 ? 0 : 1);
    case BLOCKS:
        return (i < n / 2) == (t < 20) ? noise / 2 : noise;
    case CLUSTERED:
        return i < 4 ? 0.01 + 1e-6 * noise : 0.1 + 0.9 * noise;
    default:
        return i % 2 ? noise : 0;
    }
}

/* Fixed eigenvectors, as rows. */
static double *frame_for(enum losses losses, size_t n, struct draw *draw)
{
    size_t size = losses == SWITCHING ? 1 : losses == BLOCKS ? n / 2 : n;
    double *frame = doubles(n * n), *block = doubles(size * size);
    for (size_t first = 0; first < n; first += size) {
        draw_rotation(draw, MATLUNCH_REAL, size, block);
        for (size_t i = 0; i < size; i++)
            memcpy(frame + (first + i) * n + first, block + i * size, size * sizeof *block);
    }
    free(block);
    return frame;
}

/* Writes the loss of trial t, and returns it in the form that the learner is given. */
static struct matlunch_trial draw_loss(enum losses losses, size_t n, size_t t, const double *frame,
                                       struct draw *draw, double *vector, double *loss)
{
    if (losses == DYADS) {
        for (size_t i = 0; i < n; i++)
            vector[i] = (draw_uniform(draw) - 0.5) / (double)(i + 1);
        oracle_add_dyad(MATLUNCH_REAL, n, 0, 1, vector, loss);
        return (struct matlunch_trial){.kind = MATLUNCH_X, .values = vector};
    }
    for (size_t i = 0; i < n; i++)
        vector[i] = eigenvalue(losses, i, n, t, draw);
    if (losses == DENSE)
        draw_hermitian(draw, MATLUNCH_REAL, n, 0, 1, loss);
    else
        oracle_compose(MATLUNCH_REAL, n, vector, frame, loss);
    return (struct matlunch_trial){.kind = MATLUNCH_LOSS, .values = loss};
}

static void check_sketch_direction(struct matlunch *learner, const double *total, const double *u)
{
    size_t n = learner->config.n;
    double t = (double)learner->ledger.t, eta = learner->config.eta;
    double *g = doubles(n), *wanted = doubles(n), *values = doubles(n), *vectors = doubles(n * n);
    struct dice dice = dice_for(learner->config.seed, learner->ledger.t, DICE_DIRECTION);
    dice_gaussians(&dice, g, n);
    eta = eta > 0 ? eta : sqrt(4 * log(4.0 * (double)n) / (3 * (t + 1)));
    oracle_eigen(MATLUNCH_REAL, n, total, values, vectors);
    for (size_t i = 0; i < n; i++) {
        double along = cblas_ddot(n, vectors + i * n, 1, g, 1);
        cblas_daxpy(n, along * exp(eta * (values[0] - values[i]) / 2), vectors + i * n, 1, wanted,
                    1);
    }
    cblas_dscal(n, 1 / cblas_dnrm2(n, wanted, 1), wanted, 1);
    assert_all_close(n, u, wanted, 2e-6);
    free(g);
    free(wanted);
    free(values);
    free(vectors);
}

/* The perturbation is the first triangle in the workspace. */
static void check_leader(struct matlunch *learner, const double *total, const double *u)
{
    size_t n = learner->config.n;
    double *perturbed = doubles(n * n), *values = doubles(n);
    const double *entry = learner->workspace;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            perturbed[i * n + j] = perturbed[j * n + i] = total[i * n + j] + *entry++;
    oracle_eigen(MATLUNCH_REAL, n, perturbed, values, NULL);
    assert_close(oracle_quadratic(MATLUNCH_REAL, n, perturbed, u), values[0], 1e-4);
    free(perturbed);
    free(values);
}

/* Returns the number of trials after which the sum was diagonalised. Frees the learner. */
static size_t follow(struct matlunch *learner, enum losses losses, size_t count)
{
    size_t n = learner->config.n, diagonalised = 0;
    struct draw draw = {losses};
    double *frame = frame_for(losses, n, &draw), *total = doubles(n * n), *loss = doubles(n * n);
    double *u = doubles(n), *vector = doubles(n);
    for (size_t t = 0; t < count; t++) {
        play_read(learner, MATLUNCH_DIRECTION, u);
        (learner->workspace ? check_leader : check_sketch_direction)(learner, total, u);
        struct matlunch_report report =
            play(learner, draw_loss(losses, n, t, frame, &draw, vector, loss));
        assert_close(report.loss, oracle_quadratic(MATLUNCH_REAL, n, loss, u), 1e-14);
        cblas_daxpy(n * n, 1, loss, 1, total, 1);
        oracle_eigen(MATLUNCH_REAL, n, total, vector, NULL);
        assert_close(report.totals.best_loss, vector[0], 5e-8 * fmax(vector[0], 1));
        diagonalised += sum_is_diagonalised(learner->sum);
    }
    double *buffers[] = {frame, total, loss, u, vector};
    for (size_t i = 0; i < LENGTH(buffers); i++)
        free(buffers[i]);
    matlunch_free(learner);
    return diagonalised;
}

static void accounts_are_right_without_a_decomposition(void **state)
{
    (void)state;
    for (enum losses losses = 0; losses < DYADS; losses++) {
        assert_int_equal(follow(NEW_LEARNER("sketch", .n = 30, .seed = 1), losses, 60), 0);
        assert_int_equal(follow(NEW_LEARNER("sketch", .n = 6, .eta = 4), losses, 60), 0);
        assert_int_equal(follow(NEW_LEARNER("fpl-fixed", .n = 30, .horizon = 60), losses, 60), 0);
    }
}

static void the_eigenbasis_takes_over_when_lanczos_stalls(void **state)
{
    (void)state;
    assert_in_range(follow(NEW_LEARNER("sketch", .n = 70), DYADS, 280), 1, 270);
    assert_in_range(follow(NEW_LEARNER("fpl-fixed", .n = 70, .eta = 1), DYADS, 80), 1, 70);
    assert_in_range(follow(NEW_LEARNER("sketch", .n = 10, .eta = 1e50), DENSE, 20), 1, 20);
}

/* Losses 2^40 times smaller, and a rate as many times larger, are the same game. */
static void small_losses_are_played_as_accurately(void **state)
{
    (void)state;
    enum {
        N = 40
    };
    const char *names[] = {"sketch", "fpl-fixed"};
    const double shrink = 0x1p-40;
    struct draw draw = {4};
    for (size_t i = 0; i < LENGTH(names); i++) {
        struct matlunch *usual = NEW_LEARNER(names[i], .n = N, .eta = 1);
        struct matlunch *small = NEW_LEARNER(names[i], .n = N, .eta = 1 / shrink);
        for (int t = 0; t < 10; t++) {
            double loss[N * N];
            draw_hermitian(&draw, MATLUNCH_REAL, N, 0, 1, loss);
            struct matlunch_report wanted = play_loss(usual, loss);
            cblas_dscal(N * N, shrink, loss, 1);
            struct matlunch_report got = play_loss(small, loss);
            assert_close(got.totals.best_loss / shrink, wanted.totals.best_loss, 1e-5);
            assert_close(got.loss / shrink, wanted.loss, 0.01);
        }
        matlunch_free(usual);
        matlunch_free(small);
    }
}

/* With a = exp(0, -1, -3), entry i is half the integral over z > 0 of
 * a_i / (1 + z a_i) / sqrt(product of 1 + z a_j). Hedge would play (0.705, 0.259, 0.035). */
static void the_mean_play_is_the_known_one(void **state)
{
    (void)state;
    const double loss[9] = {[4] = 1.0 / 3, [8] = 1}, wanted[3] = {0.57436, 0.33739, 0.08825};
    const int draws = 5000;
    double mean[3] = {0}, u[3];
    for (int seed = 0; seed < draws; seed++) {
        struct matlunch *learner = NEW_LEARNER("sketch", .n = 3, .eta = 3, .seed = seed);
        play_loss(learner, loss);
        play_read(learner, MATLUNCH_DIRECTION, u);
        for (int i = 0; i < 3; i++)
            mean[i] += u[i] * u[i] / draws;
        matlunch_free(learner);
    }
    assert_all_close(3, mean, wanted, 0.02);
}

static void bounds_follow_the_tuning(void **state)
{
    (void)state;
    const double loss[4] = {0.1, 0, 0, 1}, entropy = log(8);
    struct matlunch *learners[] = {NEW_LEARNER("sketch", .n = 2),
                                   NEW_LEARNER("sketch", .n = 2, .horizon = 100),
                                   NEW_LEARNER("sketch", .n = 2, .budget = 10)};
    const double limits[] = {sqrt(300 * entropy), sqrt(150 * entropy),
                             sqrt(60 * entropy) + 3 * entropy};
    for (size_t i = 0; i < LENGTH(limits); i++) {
        for (int t = 0; t < 100; t++)
            play_loss(learners[i], loss);
        struct matlunch_totals totals = matlunch_totals_of(learners[i]);
        assert_true(totals.regret < totals.bound);
        assert_close(totals.bound / limits[i], 0.9, 0.1 + 1e-12);
        matlunch_free(learners[i]);
    }
}

/* R's eigenvalues have mean 1/eta and mean square 2/eta^2. Random eigenvectors leave its diagonal
 * nearly flat. */
static void the_perturbation_has_its_law(void **state)
{
    (void)state;
    const size_t n = 400;
    struct matlunch *learner = NEW_LEARNER("fpl-fixed", .n = n, .eta = 0.5);
    double trace = 0, squares = 0;
    const double *row = learner->workspace;
    for (size_t i = 0; i < n; row += ++i) {
        assert_close(row[i], 2, 0.9);
        trace += row[i];
        squares += 2 * cblas_ddot(i, row, 1, row, 1) + row[i] * row[i];
    }
    assert_close(trace / (double)n, 2, 0.3);
    assert_close(squares / (double)n, 8, 2.5);
    matlunch_free(learner);
}

/* Projections touch both ends of the range. No diagonal entry or row gives the others away. */
static void only_losses_out_of_range_are_refused(void **state)
{
    (void)state;
    const size_t sizes[] = {24, 260};
    struct draw draw = {1};
    for (size_t k = 0; k < LENGTH(sizes); k++) {
        size_t n = sizes[k];
        struct matlunch *learner = NEW_LEARNER("sketch", .n = n);
        double *frame = frame_for(DENSE, n, &draw), *values = doubles(n), *loss = doubles(n * n);
        const double strays[] = {0, 1.01, -0.01};
        for (size_t i = 0; i < n; i++)
            values[i] = (double)(i % 2);
        for (size_t s = 0; s < LENGTH(strays); s++) {
            values[0] = strays[s];
            oracle_compose(MATLUNCH_REAL, n, values, frame, loss);
            if (s == 0)
                play_loss(learner, loss);
            else
                play_refused(learner, play_trial(learner, MATLUNCH_LOSS, loss), MATLUNCH_INVALID,
                             "outside [0, 1]");
        }
        free(frame);
        free(values);
        free(loss);
        matlunch_free(learner);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accounts_are_right_without_a_decomposition),
        cmocka_unit_test(the_eigenbasis_takes_over_when_lanczos_stalls),
        cmocka_unit_test(small_losses_are_played_as_accurately),
        cmocka_unit_test(the_mean_play_is_the_known_one),
        cmocka_unit_test(bounds_follow_the_tuning),
        cmocka_unit_test(the_perturbation_has_its_law),
        cmocka_unit_test(only_losses_out_of_range_are_refused),
    };
    return cmocka_run_group_tests_name("sketch", tests, NULL, NULL);
}
