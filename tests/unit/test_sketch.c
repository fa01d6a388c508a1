/* sketch and fpl-fixed, against plain LAPACK and the sketch's known mean play. */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/rng.h"
#include "lib/core/player.h"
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

/* The integrals below are over s = e^x, by the trapezoid rule. */
static const double first_x = -40, step_x = 0.25;
enum {
    NODES = 480
};

/* H = E ln chi2_n - E ln chi2_1, from ln z = the integral of (e^-s - e^-sz) / s. */
static double entropy_of(size_t n)
{
    double entropy = 0;
    for (int node = 0; node < NODES; node++) {
        double base = 1 + 2 * exp(first_x + step_x * node);
        entropy += step_x * (pow(base, -0.5) - pow(base, -0.5 * (double)n));
    }
    return entropy;
}

/* E[uu'] at the rate eta, exactly: it has the sum's eigenvectors, and eigenvalue i is the integral
 * of a_i / (1 + 2 a_i s) / sqrt(product of 1 + 2 a_j s), where a = exp(-eta c). */
static void write_mean_play(size_t n, const double *total, double eta, double *mean)
{
    double *a = doubles(2 * n + n * n), *p = a + n, *vectors = p + n;
    oracle_eigen(MATLUNCH_REAL, n, total, a, vectors);
    for (size_t i = n; i-- > 0;)
        a[i] = exp(-eta * (a[i] - a[0]));
    for (int node = 0; node < NODES; node++) {
        double s = exp(first_x + step_x * node), weight = step_x * s;
        for (size_t i = 0; i < n; i++)
            weight /= sqrt(1 + 2 * a[i] * s);
        for (size_t i = 0; i < n; i++)
            p[i] += weight * a[i] / (1 + 2 * a[i] * s);
    }
    oracle_compose(MATLUNCH_REAL, n, p, vectors, mean);
    free(a);
}

/* For the next trial, as the manual gives it. */
static double rate_of(const struct matlunch *learner)
{
    const struct matlunch_config *config = &learner->config;
    double t = (double)learner->ledger.t + 1, horizon = (double)config->horizon;
    double entropy = entropy_of(config->n), old = log(4 * (double)config->n);
    bool is_old = *player_own(player_of(learner)) > 0;
    if (config->eta > 0)
        return config->eta;
    if (horizon > 0)
        return is_old ? sqrt(8 * old / (3 * horizon)) : sqrt(8 * entropy / horizon);
    if (config->budget > 0)
        return is_old ? log1p(sqrt(6 * old / config->budget)) / 3
                      : log1p(sqrt(2 * entropy / config->budget));
    return is_old ? sqrt(4 * old / (3 * t)) : sqrt(4 * entropy / t);
}

static void check_sketch_direction(struct matlunch *learner, const double *total, const double *u)
{
    size_t n = learner->config.n;
    double eta = rate_of(learner);
    double *g = doubles(n), *wanted = doubles(n), *values = doubles(n), *vectors = doubles(n * n);
    struct rng rng = rng_for(learner->config.seed, learner->ledger.t, RNG_DIRECTION);
    rng_gaussians(&rng, g, n);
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
    const double *entry = player_of(learner)->workspace;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            perturbed[i * n + j] = perturbed[j * n + i] = total[i * n + j] + *entry++;
    oracle_eigen(MATLUNCH_REAL, n, perturbed, values, NULL);
    assert_close(oracle_quadratic(MATLUNCH_REAL, n, perturbed, u), values[0], 1e-4);
    free(perturbed);
    free(values);
}

static double tolerance_for(size_t n, const double *total, double best)
{
    double least = INFINITY;
    for (size_t i = 0; i < n; i++)
        least = total[i * n + i] > 0 ? fmin(least, total[i * n + i]) : least;
    return n <= 256 ? 5e-8 * fmax(best, 1) : 0.05 * fmin(least, sqrt(least));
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
        (player_of(learner)->workspace ? check_leader : check_sketch_direction)(learner, total, u);
        struct matlunch_report report =
            play(learner, draw_loss(losses, n, t, frame, &draw, vector, loss));
        assert_close(report.loss, oracle_quadratic(MATLUNCH_REAL, n, loss, u), 1e-14);
        cblas_daxpy(n * n, 1, loss, 1, total, 1);
        oracle_eigen(MATLUNCH_REAL, n, total, vector, NULL);
        assert_close(report.totals.best_loss, vector[0], tolerance_for(n, total, vector[0]));
        diagonalised += sum_is_diagonalised(player_of(learner)->sum);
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

/* The comparator's run then starts from the last eigenvector, which a change of leader misleads. */
static void a_large_sketch_keeps_its_looser_tolerance(void **state)
{
    (void)state;
    assert_int_equal(follow(NEW_LEARNER("sketch", .n = 258), SWITCHING, 36), 0);
    assert_int_equal(follow(NEW_LEARNER("sketch", .n = 258), BLOCKS, 46), 0);
    assert_int_equal(follow(NEW_LEARNER("fpl-fixed", .n = 258, .eta = 1), DENSE, 5), 0);
}

static void the_eigenbasis_takes_over_when_lanczos_stalls(void **state)
{
    (void)state;
    assert_in_range(follow(NEW_LEARNER("sketch", .n = 70), DYADS, 280), 1, 280);
    assert_in_range(follow(NEW_LEARNER("fpl-fixed", .n = 70, .eta = 1), DYADS, 80), 1, 80);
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

    double exact[9];
    write_mean_play(3, loss, 3, exact);
    for (size_t i = 0; i < 3; i++)
        assert_close(exact[4 * i], wanted[i], 1e-5);
}

static void bounds_follow_the_tuning(void **state)
{
    (void)state;
    const double loss[4] = {0.1, 0, 0, 1}, entropy = 2 * log(2);
    struct matlunch *learners[] = {NEW_LEARNER("sketch", .n = 2),
                                   NEW_LEARNER("sketch", .n = 2, .horizon = 100),
                                   NEW_LEARNER("sketch", .n = 2, .budget = 10)};
    const double limits[] = {sqrt(100 * entropy), sqrt(50 * entropy), sqrt(20 * entropy) + entropy};
    for (size_t i = 0; i < LENGTH(limits); i++) {
        for (int t = 0; t < 100; t++)
            play_loss(learners[i], loss);
        struct matlunch_totals totals = matlunch_totals_of(learners[i]);
        assert_close(totals.bound / limits[i], 0.85, 0.15 + 1e-12);
        matlunch_free(learners[i]);
    }
}

enum adversary {
    ALL_BUT_ONE, /* loss 1 on all but one fixed direction */
    FAVOURITES,  /* loss 1 on the half of the mean play's eigenvectors that it favours */
    ASKEW,       /* loss 1 between its two favourites, so that the losses do not commute */
    ADVERSARY_COUNT
};

static void write_adverse_loss(enum adversary adversary, size_t n, const double *mean, double *loss)
{
    double *values = doubles(n + n * n), *vectors = values + n, *favourite = vectors + (n - 1) * n;
    oracle_eigen(MATLUNCH_REAL, n, mean, values, vectors);
    for (size_t i = 0; i < n; i++)
        values[i] = adversary == FAVOURITES ? i >= n / 2 : i == n - 1;
    if (adversary == ASKEW)
        cblas_drot(n, favourite, 1, favourite - n, 1, 0.8, 0.6);
    oracle_compose(MATLUNCH_REAL, n, values, vectors, loss);
    for (size_t i = 0; adversary == ALL_BUT_ONE && i < n * n; i++)
        loss[i] = i > 0 && i / n == i % n;
    free(values);
}

/* Returns the greatest share of the bound that the expected regret reached. Frees the learner. */
static double check_expected_regret(struct matlunch *learner, enum adversary adversary)
{
    size_t n = learner->config.n;
    double *total = doubles(3 * n * n + n), *mean = total + n * n, *loss = mean + n * n;
    double *u = loss + n * n, expected_loss = 0, share = 0;
    for (int t = 0; t < 120; t++) {
        write_mean_play(n, total, rate_of(learner), mean);
        write_adverse_loss(adversary, n, mean, loss);
        expected_loss += cblas_ddot(n * n, mean, 1, loss, 1);
        struct matlunch_totals totals = play_loss(learner, loss).totals;
        cblas_daxpy(n * n, 1, loss, 1, total, 1);
        assert_true(expected_loss - totals.best_loss <= totals.bound);
        share = fmax(share, (expected_loss - totals.best_loss) / totals.bound);
        play_read(learner, MATLUNCH_DIRECTION, u);
        check_sketch_direction(learner, total, u);
    }
    free(total);
    matlunch_free(learner);
    return share;
}

/* By quadrature, with no sampling, at today's rates and at those of a learner from format 1. */
static void the_expected_regret_is_within_the_bound(void **state)
{
    (void)state;
    const struct matlunch_config tunings[] = {
        {.k = 1}, {.horizon = 120}, {.budget = 20}, {.eta = 0.3}};
    double greatest_share = 0;
    for (size_t i = 0; i < 4 * LENGTH(tunings); i++) {
        for (enum adversary adversary = 0; adversary < ADVERSARY_COUNT; adversary++) {
            struct matlunch_config config = tunings[i / 4];
            config.learner = "sketch";
            config.n = i % 2 ? 2 : 7;
            struct matlunch *learner = play_new(config);
            *player_own(player_of(learner)) = (double)(i / 2 % 2);
            greatest_share = fmax(greatest_share, check_expected_regret(learner, adversary));
        }
    }
    assert_true(greatest_share > 0.85);
}

/* R's eigenvalues have mean 1/eta and mean square 2/eta^2. Random eigenvectors leave its diagonal
 * nearly flat. */
static void the_perturbation_has_its_law(void **state)
{
    (void)state;
    const size_t n = 400;
    struct matlunch *learner = NEW_LEARNER("fpl-fixed", .n = n, .eta = 0.5);
    double trace = 0, squares = 0;
    const double *row = player_of(learner)->workspace;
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
        cmocka_unit_test(a_large_sketch_keeps_its_looser_tolerance),
        cmocka_unit_test(the_eigenbasis_takes_over_when_lanczos_stalls),
        cmocka_unit_test(small_losses_are_played_as_accurately),
        cmocka_unit_test(the_mean_play_is_the_known_one),
        cmocka_unit_test(bounds_follow_the_tuning),
        cmocka_unit_test(the_expected_regret_is_within_the_bound),
        cmocka_unit_test(the_perturbation_has_its_law),
        cmocka_unit_test(only_losses_out_of_range_are_refused),
    };
    return cmocka_run_group_tests_name("sketch", tests, NULL, NULL);
}
