/* laplace, kt, last-step-minimax and shtarkov. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double x_log_x(double x)
{
    return x > 0 ? x * log(x) : 0;
}

static double odds_of(const char *name, double count)
{
    if (strcmp(name, "last-step-minimax") == 0)
        return exp(x_log_x(count + 1) - x_log_x(count));
    return count + (strcmp(name, "kt") == 0 ? 0.5 : 1);
}

static void follow_with_lapack(const char *name, enum matlunch_space space, enum stream stream,
                               double half_life)
{
    enum {
        N = 6,
        TRIALS = 30
    };
    struct matlunch *learner = NEW_LEARNER(name, .space = space, .n = N, .half_life = half_life);
    size_t length = N * oracle_width(space);
    double *xs = draw_stream(&(struct draw){stream}, stream, space, N, TRIALS);
    double keep = half_life > 0 ? pow(0.5, 1 / half_life) : 1;
    double sum[2 * N * N] = {0}, vectors[2 * N * N], wanted[2 * N * N], got[2 * N * N];
    double counts[N], weights[N];
    double mass = 0, total = 0;
    for (size_t t = 0; t < TRIALS; t++) {
        oracle_eigen(space, N, sum, counts, vectors);
        double normaliser = 0, best = x_log_x(mass);
        for (size_t i = 0; i < N; i++) {
            normaliser += odds_of(name, counts[i]);
            best -= x_log_x(counts[i]);
        }
        assert_close(matlunch_totals_of(learner).regret, total - best, 1e-7);

        for (size_t i = 0; i < N; i++)
            weights[i] = odds_of(name, counts[i]) / normaliser;
        oracle_compose(space, N, weights, vectors, wanted);
        play_read(learner, MATLUNCH_DENSITY, got);
        assert_all_close(N * length, got, wanted, 1e-11);

        for (size_t i = 0; i < N; i++)
            weights[i] = -log(weights[i]);
        oracle_compose(space, N, weights, vectors, wanted);
        double loss = oracle_quadratic(space, N, wanted, xs + t * length);
        assert_close(play_x(learner, xs + t * length).loss, loss, 1e-8);
        oracle_add_dyad(space, N, keep, 1, xs + t * length, sum);
        total = keep * total + loss;
        mass = keep * mass + 1;
    }
    free(xs);
    matlunch_free(learner);
}

static void agrees_with_a_decomposition_a_trial(void **state)
{
    (void)state;
    const char *names[] = {"laplace", "kt", "last-step-minimax"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        for (int stream = 0; stream < STREAM_COUNT; stream++) {
            follow_with_lapack(names[i], MATLUNCH_REAL, stream, 0);
            follow_with_lapack(names[i], MATLUNCH_COMPLEX, stream, 0);
            follow_with_lapack(names[i], MATLUNCH_REAL, stream, 4);
        }
    }
}

/* Plays outcomes 0, 1, ..., period - 1 in turn. */
static struct matlunch_totals cycle(const char *name, size_t n, size_t trials, size_t period)
{
    uint64_t horizon = strcmp(name, "shtarkov") == 0 ? trials : 0;
    struct matlunch *learner =
        NEW_LEARNER(name, .space = MATLUNCH_CLASSICAL, .n = n, .horizon = horizon);
    for (size_t t = 0; t < trials; t++)
        play_outcome(learner, t % period);
    struct matlunch_totals totals = matlunch_totals_of(learner);
    matlunch_free(learner);
    return totals;
}

static void worst_cases_attain_their_bounds(void **state)
{
    (void)state;
    const char *names[] = {"laplace", "kt", "last-step-minimax", "shtarkov"};
    const struct {
        size_t n, trials;
        double regrets[4];
    } cases[] = {
        {2, 10, {2.397895, 1.736152, 1.636050, 1.539062}},
        {2, 2000, {7.601402, 4.372879, 4.261107, 4.038107}},
        {3, 100, {8.546946, 5.303305, 5.069857, 4.729244}},
        {8, 10, {9.875500, 7.392144, 6.694291, 6.489624}},
        {8, 100, {23.984280, 14.959263, 14.086872, 13.148042}},
        {64, 100, {105.998916, 72.052624, 64.920236, 62.283193}},
    };
    for (size_t c = 0; c < LENGTH(cases); c++) {
        for (size_t i = 0; i < LENGTH(names); i++) {
            size_t n = cases[c].n;
            struct matlunch_totals totals = cycle(names[i], n, cases[c].trials, i < 2 ? 1 : n);
            assert_close(totals.regret, cases[c].regrets[i], 1e-6);
            assert_close(totals.bound, cases[c].regrets[i], 1e-6);
            assert_true(totals.regret <= totals.bound);
        }
    }
}

static void last_step_minimax_pays_a_little_for_matrices(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("last-step-minimax", .n = 2);
    double sum[4] = {0}, counts[2], vectors[4];
    const double openings[2][2] = {{1, 0}, {sin(0.005), cos(0.005)}};
    for (size_t t = 0; t < 4; t++) {
        oracle_eigen(MATLUNCH_REAL, 2, sum, counts, vectors);
        const double *x = t < 2 ? openings[t] : vectors;
        play_x(learner, x);
        oracle_add_dyad(MATLUNCH_REAL, 2, 1, 1, x, sum);
    }
    assert_close(matlunch_totals_of(learner).regret, 1.21176153896, 1e-10);
    assert_close(cycle("last-step-minimax", 2, 4, 2).regret, 1.21175494477, 1e-10);
    matlunch_free(learner);
}

static void shtarkov_weighs_fractional_counts(void **state)
{
    (void)state;
    const struct {
        uint64_t left;
        double weights[3];
    } cases[] = {
        {1, {0.692864246354, 0.221774650767, 0.085361102880}},
        {2, {0.691187718072, 0.222053157068, 0.086759124860}},
        {5, {0.687727526182, 0.222556994124, 0.089715479694}},
        {100, {0.674002220025, 0.223309264719, 0.102688515256}},
        {10000, {0.667437348776, 0.222446450872, 0.110116200353}},
    };
    for (size_t c = 0; c < LENGTH(cases); c++) {
        /* These three dyads sum to a matrix with eigenvalues 2.5, 0.5 and 0. */
        struct matlunch *learner = NEW_LEARNER("shtarkov", .n = 3, .horizon = 3 + cases[c].left);
        play_x(learner, (double[]){1, 0, 0});
        play_x(learner, (double[]){sqrt(3), 1, 0});
        play_x(learner, (double[]){sqrt(3), -1, 0});
        double weights[3];
        play_read(learner, MATLUNCH_EIGENVALUES, weights);
        assert_all_close(3, weights, cases[c].weights, 1e-11);
        matlunch_free(learner);
    }
}

/* Every classical sequence has the minimax regret, which is computed in quite another way. */
static void shtarkov_equalises_at_large_n(void **state)
{
    (void)state;
    const size_t cases[][3] = {{300, 150, 7}, {20000, 12, 5}};
    for (size_t c = 0; c < LENGTH(cases); c++) {
        struct matlunch_totals totals = cycle("shtarkov", cases[c][0], cases[c][1], cases[c][2]);
        assert_close(totals.regret, totals.bound, 1e-7);
    }
}

static void shtarkov_starts_uniform_at_its_size_limit(void **state)
{
    (void)state;
    enum {
        N = 4096
    };
    struct matlunch *learner =
        NEW_LEARNER("shtarkov", .space = MATLUNCH_CLASSICAL, .n = N, .horizon = 1562);
    double *weights = doubles(N);
    play_read(learner, MATLUNCH_WEIGHTS, weights);
    for (size_t i = 0; i < N; i++)
        assert_close(N * weights[i], 1, 1e-9);
    free(weights);
    matlunch_free(learner);
}

static void the_length_of_x_is_ignored(void **state)
{
    (void)state;
    const double scales[] = {1e200, 1e-200, 0x1p-1074, 4e307};
    for (size_t i = 0; i < LENGTH(scales); i++) {
        struct matlunch *learner = NEW_LEARNER("kt", .n = 2);
        play_outcome(learner, 0);
        double loss = play_x(learner, (double[]){3 * scales[i], 4 * scales[i]}).loss;
        assert_close(loss, -0.36 * log(0.75) - 0.64 * log(0.25), 1e-8);
        play_refused(learner, play_trial(learner, MATLUNCH_X, (double[]){0, 0}), MATLUNCH_INVALID,
                     "x is zero");
        matlunch_free(learner);
    }
}

/* The state is edited to have seen a billion trials: t and the mass start its ledger. */
static void bounds_stay_accurate_after_a_billion_trials(void **state)
{
    (void)state;
    const uint64_t t = (UINT64_C(1) << 30);
    const double mass = (double)t;
    const char *names[] = {"laplace", "kt"};
    const double bounds[] = {log((mass + 2) * (mass + 3) / 2), log(2 * (mass + 1) + 1)};
    for (size_t i = 0; i < LENGTH(names); i++) {
        struct matlunch *young = NEW_LEARNER(names[i], .space = MATLUNCH_CLASSICAL, .n = 3), *old;
        for (int trial = 0; trial < 128; trial++)
            play_outcome(young, 0);
        char *saved = play_save(young);
        char *ledger = memmem(saved, matlunch_state_size(young), "ledger", sizeof "ledger");
        ledger += sizeof "ledger" + sizeof(uint64_t);
        memcpy(mempcpy(ledger, &t, sizeof t), &mass, sizeof mass);
        assert_int_equal(matlunch_load(saved, matlunch_state_size(young), &old, NULL), MATLUNCH_OK);
        assert_close(play_outcome(old, 0).totals.bound, bounds[i], 1e-13);
        free(saved);
        matlunch_free(young);
        matlunch_free(old);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_decomposition_a_trial),
        cmocka_unit_test(worst_cases_attain_their_bounds),
        cmocka_unit_test(last_step_minimax_pays_a_little_for_matrices),
        cmocka_unit_test(shtarkov_weighs_fractional_counts),
        cmocka_unit_test(shtarkov_equalises_at_large_n),
        cmocka_unit_test(shtarkov_starts_uniform_at_its_size_limit),
        cmocka_unit_test(the_length_of_x_is_ignored),
        cmocka_unit_test(bounds_stay_accurate_after_a_billion_trials),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
