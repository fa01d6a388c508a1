/* hedge, ftl, fpl, pca and minimax. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 6
};

/* Finds a in w = min(1, a exp(-eta c)) by bisection, and returns the potential. */
static double capped_weights(const double *totals, double eta, double rank, double *weights)
{
    double low = totals[0] - 50 / eta, high = totals[N - 1] + 50 / eta, potential = 0;
    for (int step = 0; step < 80; step++) {
        double level = (low + high) / 2, sum = 0;
        for (size_t i = 0; i < N; i++)
            sum += weights[i] = fmin(1, exp(eta * (level - totals[i])));
        *(sum < rank ? &low : &high) = level;
    }
    for (size_t i = 0; i < N; i++)
        if (weights[i] > 0)
            potential += weights[i] * (totals[i] + log(weights[i] * N / rank) / eta);
    return potential;
}

static double trace_of_product(size_t length, const double *a, const double *b)
{
    double trace = 0;
    for (size_t i = 0; i < length; i++)
        trace += a[i] * b[i];
    return trace;
}

/* `eta` is 0 for self-tuning, whose infinite first rate is stood in for by a huge one. */
static void follow_with_lapack(struct matlunch_config config, double eta)
{
    config.n = N;
    struct matlunch *learner = play_new(config);
    struct draw draw = {3};
    size_t length = oracle_width(config.space) * N * N;
    double rank = strcmp(config.learner, "pca") == 0 ? N - (double)config.k : 1;
    double entropy = rank * log(N / rank);
    double keep = config.half_life > 0 ? pow(0.5, 1 / config.half_life) : 1;
    double sum[2 * N * N] = {0}, vectors[2 * N * N], loss[2 * N * N], played[2 * N * N];
    double totals[N], weights[N], gap = 0, total = 0;
    oracle_eigen(config.space, N, sum, totals, vectors);
    for (int t = 1; t <= 60; t++) {
        double rate = eta > 0 ? eta : gap > 0 ? entropy / gap : 1e14;
        capped_weights(totals, t == 1 ? 1 : rate, rank, weights);
        oracle_compose(config.space, N, weights, vectors, played);
        draw_hermitian(&draw, config.space, N, 0, 1, loss);
        double charged = trace_of_product(length, played, loss);
        struct matlunch_report report = play_loss(learner, loss);
        assert_close(report.loss, charged, 1e-9);

        for (size_t i = 0; i < N; i++)
            totals[i] *= keep;
        double before = capped_weights(totals, rate, rank, weights);
        for (size_t i = 0; i < length; i++)
            sum[i] = keep * sum[i] + loss[i];
        oracle_eigen(config.space, N, sum, totals, vectors);
        double best = 0;
        for (size_t i = 0; i < (size_t)rank; i++)
            best += totals[i];
        double after = t == 1 ? best : capped_weights(totals, rate, rank, weights);
        gap = keep * gap + fmax(0, charged - (after - before));
        total = keep * total + charged;
        assert_close(report.totals.regret, total - best, 1e-8);

        double tuned = (rate * best + entropy) / (1 - exp(-rate)) - best;
        if (rank == 1)
            tuned = fmin(tuned, entropy / rate + rate * t / 8);
        if (keep < 1)
            assert_true(isnan(report.totals.bound));
        else
            assert_close(report.totals.bound, eta > 0 ? tuned : 2 * gap, 1e-8);
    }
    matlunch_free(learner);
}

static void hedge_and_pca_agree_with_a_decomposition_a_trial(void **state)
{
    (void)state;
    for (int space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++) {
        for (size_t k = 0; k < N - 1; k += 2) {
            const struct matlunch_config plain = {k ? "pca" : "hedge", space, .k = k,
                                                  .center = MATLUNCH_OFF};
            double entropy = k ? (double)(N - k) * log(N / (double)(N - k)) : log(N);
            struct matlunch_config fixed = plain, budgeted = plain, forgetful = plain;
            fixed.eta = 3;
            budgeted.budget = 25;
            forgetful.half_life = 1.5;
            follow_with_lapack(plain, 0);
            follow_with_lapack(fixed, 3);
            follow_with_lapack(budgeted, log(1 + sqrt(2 * entropy / 25)));
            follow_with_lapack(forgetful, 0);
        }
        follow_with_lapack((struct matlunch_config){"hedge", space, .horizon = 60},
                           sqrt(8 * log(N) / 60));
    }
}

static void self_tuning_is_free_of_scale(void **state)
{
    (void)state;
    enum {
        TRIALS = 40
    };
    const double scales[] = {1e-45, 3e-5, 3e4, 1e90};
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        double *xs = draw_stream(&(struct draw){5}, stream, MATLUNCH_REAL, N, TRIALS);
        for (size_t s = 0; s < LENGTH(scales); s++) {
            struct matlunch *plain = NEW_LEARNER("hedge", .n = N);
            struct matlunch *scaled = NEW_LEARNER("hedge", .n = N);
            for (size_t t = 0; t < TRIALS; t++) {
                double x[N];
                for (size_t i = 0; i < N; i++)
                    x[i] = scales[s] * xs[t * N + i];
                struct matlunch_totals totals = play_x(scaled, x).totals;
                assert_close(totals.regret / scales[s] / scales[s],
                             play_x(plain, xs + t * N).totals.regret, 1e-9);
                assert_true(totals.regret <= totals.bound);
            }
            matlunch_free(plain);
            matlunch_free(scaled);
        }
        free(xs);
    }
}

/* A multiple of I that round-off has roughened leaves a gap of round-off, and so a huge rate. */
static void round_off_breaks_no_ties(void **state)
{
    (void)state;
    const double etas[] = {0, 1e100};
    for (size_t e = 0; e < LENGTH(etas); e++) {
        struct matlunch *learner = NEW_LEARNER("hedge", .n = N, .eta = etas[e]);
        struct draw draw = {1};
        for (int t = 0; t < 200; t++) {
            double loss[N * N], weights[N];
            draw_hermitian(&draw, MATLUNCH_REAL, N, 0.3, 0.3, loss);
            play_loss(learner, loss);
            play_read(learner, MATLUNCH_EIGENVALUES, weights);
            assert_close(weights[0], 1.0 / N, 1e-15);
        }
        matlunch_free(learner);
    }
}

static void a_wild_expert_blurs_no_others(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("ftl", .space = MATLUNCH_CLASSICAL, .n = 4);
    play_loss(learner, (double[]){0.1, 1e30, 0.3, 0.31});
    play_loss(learner, (double[]){0.2, 0, 0, 0});
    double weights[4];
    play_read(learner, MATLUNCH_WEIGHTS, weights);
    assert_all_close(4, weights, ((double[]){0.5, 0, 0.5, 0}), 0);
    matlunch_free(learner);
}

/* Once the leader is clear, nothing more is owed: the regret and its bound must stand still. */
static void totals_do_not_creep(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("hedge", .space = MATLUNCH_CLASSICAL, .n = 2);
    const double loss[] = {0.1, 0.7};
    for (int t = 0; t < 1000; t++)
        play_loss(learner, loss);
    struct matlunch_totals early = matlunch_totals_of(learner);
    for (int t = 0; t < 1000000; t++)
        play_loss(learner, loss);
    assert_close(matlunch_totals_of(learner).regret, early.regret, 1e-10);
    assert_close(matlunch_totals_of(learner).bound, early.bound, 1e-10);
    matlunch_free(learner);
}

static void the_leader_is_always_wrong_on_alternating_losses(void **state)
{
    (void)state;
    struct matlunch *leader = NEW_LEARNER("ftl", .n = 2);
    struct matlunch *hedge = NEW_LEARNER("hedge", .n = 2);
    const double xs[][2] = {{0.5, 0.5}, {M_SQRT1_2, -M_SQRT1_2}, {M_SQRT1_2, M_SQRT1_2}};
    for (int t = 0; t <= 1000; t++) {
        const double *x = xs[t ? 2 - t % 2 : 0];
        assert_close(play_x(leader, x).loss, t ? 1 : 0.25, 1e-12);
        play_x(hedge, x);
    }
    assert_close(matlunch_totals_of(leader).regret, 500.25, 1e-9);
    assert_true(isnan(matlunch_totals_of(leader).bound));
    assert_true(matlunch_totals_of(hedge).regret < sqrt(1000));
    matlunch_free(leader);
    matlunch_free(hedge);
}

static void fpl_is_charged_for_its_draw_and_averages_to_hedge(void **state)
{
    (void)state;
    enum {
        SEEDS = 400,
        TRIALS = 10
    };
    double losses[TRIALS][N * N], mean = 0;
    struct matlunch *hedge = NEW_LEARNER("hedge", .n = N, .eta = 2);
    for (uint64_t t = 0; t < TRIALS; t++) {
        draw_hermitian(&(struct draw){t / 4}, MATLUNCH_REAL, N, 0, 1, losses[t]);
        play_loss(hedge, losses[t]);
    }
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct matlunch *fpl = NEW_LEARNER("fpl", .n = N, .eta = 2, .seed = seed);
        for (size_t t = 0; t < TRIALS; t++) {
            double u[N];
            play_read(fpl, MATLUNCH_DIRECTION, u);
            assert_close(play_loss(fpl, losses[t]).loss,
                         oracle_quadratic(MATLUNCH_REAL, N, losses[t], u), 1e-14);
        }
        mean += matlunch_totals_of(fpl).total_loss / SEEDS;
        assert_close(matlunch_totals_of(fpl).bound, matlunch_totals_of(hedge).bound, 1e-12);
        matlunch_free(fpl);
    }
    assert_close(mean, matlunch_totals_of(hedge).total_loss, 0.1);
    matlunch_free(hedge);
}

static void a_fixed_rate_needs_losses_within_the_unit_range(void **state)
{
    (void)state;
    const double ranges[][2] = {{-1e-4, -1e-4}, {1 + 1e-4, 1 + 1e-4}, {0, 0}, {1, 1}};
    for (int space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++) {
        struct matlunch *hedge = NEW_LEARNER("hedge", space, N, .eta = 1);
        for (size_t r = 0; r < LENGTH(ranges); r++) {
            struct matlunch *pca = NEW_LEARNER("pca", space, N, .eta = 1, .center = MATLUNCH_OFF);
            double spectrum[N] = {ranges[r][0], 0.2, 0.4, 0.6, 0.8, 0.5};
            double turn[2 * N * N], loss[2 * N * N];
            draw_rotation(&(struct draw){r}, space, N, turn);
            oracle_compose(space, N, spectrum, turn, loss);
            bool outside = spectrum[0] < 0 || spectrum[0] > 1;
            if (outside)
                play_refused(hedge, play_trial(hedge, MATLUNCH_LOSS, loss), MATLUNCH_INVALID,
                             "self-tuned hedge");
            else
                play_loss(hedge, loss);
            play_loss(pca, loss);
            assert_true(!!isnan(play_x(pca, turn).totals.bound) == outside);
            matlunch_free(pca);
        }
        matlunch_free(hedge);
    }
}

/* Odds of 1, 2 and 4, capped to sum to 2, are 1/3, 2/3 and 1. */
static void pca_caps_its_weights(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("pca", .n = 3, .eta = M_LN2, .center = MATLUNCH_OFF);
    play_loss(learner, (double[]){2, 0, 0, 0, 1, 0, 0, 0, 0});
    double density[3];
    play_read(learner, MATLUNCH_EIGENVALUES, density);
    assert_all_close(3, density, ((double[]){2.0 / 3, 1.0 / 3, 0}), 1e-15);
    matlunch_free(learner);
}

static void centred_pca_ends_at_batch_pca(void **state)
{
    (void)state;
    enum {
        TRIALS = 80,
        K = 2
    };
    struct matlunch *learner = NEW_LEARNER("pca", .n = N, .k = K);
    double *xs = draw_stream(&(struct draw){9}, STREAM_DECAYING, MATLUNCH_REAL, N, TRIALS);
    double mean[N] = {0}, scatter[N * N] = {0}, x[N], values[N], vectors[N * N];
    for (size_t t = 0; t < TRIALS; t++) {
        for (size_t i = 0; i < N; i++) {
            x[i] = xs[t * N + i] + 1000;
            mean[i] += xs[t * N + i] / TRIALS;
        }
        play_x(learner, x);
        oracle_add_dyad(MATLUNCH_REAL, N, 1, 1, xs + t * N, scatter);
    }
    oracle_add_dyad(MATLUNCH_REAL, N, 1, -TRIALS, mean, scatter);
    oracle_eigen(MATLUNCH_REAL, N, scatter, values, vectors);
    assert_close(matlunch_totals_of(learner).best_loss,
                 values[0] + values[1] + values[2] + values[3], 1e-9);
    double components[K * N], variances[K];
    play_read(learner, MATLUNCH_COMPONENTS, components);
    play_read(learner, MATLUNCH_VARIANCES, variances);
    for (size_t i = 0; i < K; i++) {
        assert_close(variances[i], values[N - 1 - i] / TRIALS, 1e-11);
        assert_close(fabs(trace_of_product(N, components + i * N, vectors + (N - 1 - i) * N)), 1,
                     1e-11);
    }
    free(xs);
    matlunch_free(learner);
}

/* The adversary's dyad lies halfway between the eigenvectors of the total so far. */
static void matrix_minimax_concedes_half_the_root_of_the_horizon(void **state)
{
    (void)state;
    const uint64_t horizons[] = {1, 2, 3, 10, 1000};
    for (size_t h = 0; h < LENGTH(horizons); h++) {
        struct matlunch *learner = NEW_LEARNER("minimax", .n = 2, .horizon = horizons[h]);
        double sum[4] = {0}, totals[2], u[4];
        for (uint64_t t = 0; t < horizons[h]; t++) {
            oracle_eigen(MATLUNCH_REAL, 2, sum, totals, u);
            double x[] = {(u[0] + u[2]) * M_SQRT1_2, (u[1] + u[3]) * M_SQRT1_2};
            play_x(learner, x);
            oracle_add_dyad(MATLUNCH_REAL, 2, 1, 1, x, sum);
        }
        assert_close(matlunch_totals_of(learner).regret, sqrt((double)horizons[h]) / 2, 1e-9);
        assert_close(matlunch_totals_of(learner).bound, sqrt((double)horizons[h]) / 2, 1e-9);
        play_refused(learner, play_trial(learner, MATLUNCH_X, u), MATLUNCH_INVALID, "horizon");
        matlunch_free(learner);
    }
}

static void classical_minimax_equalises(void **state)
{
    (void)state;
    const double values[][2] = {{1, 0.5},       {2, 0.5},        {3, 0.75},        {4, 0.75},
                                {10, 1.230469}, {100, 3.979462}, {1000, 12.612509}};
    struct draw draw = {2};
    for (size_t v = 0; v < LENGTH(values); v++) {
        uint64_t horizon = (uint64_t)values[v][0];
        struct matlunch *learner =
            NEW_LEARNER("minimax", MATLUNCH_CLASSICAL, 2, .horizon = horizon);
        for (uint64_t t = 0; t < horizon; t++) {
            double first = (double)draw_below(&draw, 2);
            play_loss(learner, (double[]){first, 1 - first});
        }
        assert_close(matlunch_totals_of(learner).regret, values[v][1], 1e-6);
        assert_close(matlunch_totals_of(learner).bound, values[v][1], 1e-6);
        matlunch_free(learner);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hedge_and_pca_agree_with_a_decomposition_a_trial),
        cmocka_unit_test(self_tuning_is_free_of_scale),
        cmocka_unit_test(round_off_breaks_no_ties),
        cmocka_unit_test(a_wild_expert_blurs_no_others),
        cmocka_unit_test(totals_do_not_creep),
        cmocka_unit_test(the_leader_is_always_wrong_on_alternating_losses),
        cmocka_unit_test(fpl_is_charged_for_its_draw_and_averages_to_hedge),
        cmocka_unit_test(a_fixed_rate_needs_losses_within_the_unit_range),
        cmocka_unit_test(pca_caps_its_weights),
        cmocka_unit_test(centred_pca_ends_at_batch_pca),
        cmocka_unit_test(matrix_minimax_concedes_half_the_root_of_the_horizon),
        cmocka_unit_test(classical_minimax_equalises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
