/* eg and winnow. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"

#include <math.h>

enum {
    N = 8
};

/* exp(rate * sum), and its trace. */
static double exponential(enum matlunch_space space, const double *sum, double rate, double *matrix)
{
    double values[N], vectors[2 * N * N], trace = 0;
    oracle_eigen(space, N, sum, values, vectors);
    for (size_t i = 0; i < N; i++)
        trace += values[i] = exp(rate * values[i]);
    oracle_compose(space, N, values, vectors, matrix);
    return trace;
}

/* Without noise and with eta = 2, the total loss is at most ln(n)/2. */
static void eg_learns_a_pure_state(void **state)
{
    (void)state;
    for (int space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++) {
        struct matlunch *learner = NEW_LEARNER("eg", space, N, .eta = 2);
        struct draw draw = {4};
        double x[2 * N], target[2 * N * N] = {0}, sum[2 * N * N] = {0}, odds[2 * N * N];
        draw_unit(&draw, N * oracle_width(space), x);
        oracle_add_dyad(space, N, 1, 1, x, target);
        for (int t = 0; t < 300; t++) {
            draw_unit(&draw, N * oracle_width(space), x);
            double y = oracle_quadratic(space, N, target, x);
            double trace = exponential(space, sum, -2, odds);
            double forecast = oracle_quadratic(space, N, odds, x) / trace;
            struct matlunch_report report = play_labelled(learner, x, y);
            assert_close(report.forecast, forecast, 1e-11);
            assert_close(report.loss, (forecast - y) * (forecast - y), 1e-11);
            assert_close(report.totals.best_loss, 0, 0);
            assert_true(report.totals.regret <= report.totals.bound);
            oracle_add_dyad(space, N, 1, 2 * (forecast - y), x, sum);
        }
        assert_true(matlunch_totals_of(learner).total_loss <= log(N) / 2);
        matlunch_free(learner);
    }
}

static void classical_eg_beats_every_expert_by_blending(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("eg", MATLUNCH_CLASSICAL, N);
    struct draw draw = {6};
    double losses[N] = {0}, x[N], best = INFINITY;
    for (int t = 0; t < 400; t++) {
        draw_normals(&draw, N, x);
        double y = (x[0] + x[1]) / 2;
        play_labelled(learner, x, y);
        for (size_t i = 0; i < N; i++)
            losses[i] += (x[i] - y) * (x[i] - y);
    }
    for (size_t i = 0; i < N; i++)
        best = fmin(best, losses[i]);
    assert_close(matlunch_totals_of(learner).best_loss, best, 1e-10);
    assert_true(matlunch_totals_of(learner).total_loss < best / 4);
    matlunch_free(learner);
}

static void an_absent_expert_forecasts_the_mean_of_the_rest(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("eg", MATLUNCH_CLASSICAL, 3, .eta = M_LN2);
    play_labelled(learner, (double[]){0, 1, 2}, 0.5); /* weights 4 : 2 : 1 */
    assert_close(play_labelled(learner, (double[]){10, NAN, 5}, 9).forecast, 9, 1e-14);
    assert_close(matlunch_totals_of(learner).best_loss, 0.25, 1e-14);

    /* The first expert takes all the weight, and then stays away. */
    play_labelled(learner, (double[]){0, 1e3, 1e3}, 0);
    assert_close(play_labelled(learner, (double[]){NAN, 6, 3}, 0).forecast, 5, 1e-9);

    struct matlunch_trial nobody = play_trial(learner, MATLUNCH_X, (double[]){NAN, NAN, NAN});
    nobody.has_label = true;
    play_refused(learner, nobody, MATLUNCH_INVALID, "at least one expert");
    matlunch_free(learner);
}

static void a_score_without_a_label_gives_only_the_forecast(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("eg", .n = 2);
    struct matlunch_trial trial = play_trial(learner, MATLUNCH_MATRIX, (double[]){1, 7, 7, 5});
    struct matlunch_report report = {0};
    assert_int_equal(matlunch_score(learner, &trial, &report, NULL), MATLUNCH_OK);
    assert_close(report.forecast, 3, 1e-15);
    assert_true(isnan(report.loss));
    play_refused(learner, trial, MATLUNCH_INVALID, "needs y");
    matlunch_free(learner);
}

static void a_gradient_that_would_overflow_is_refused(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("eg", .n = 2);
    struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, (double[]){1e90, 1e90});
    trial.has_label = true;
    play_refused(learner, trial, MATLUNCH_NUMERICAL, "rescale x and y");
    matlunch_free(learner);
}

/* Positives have at least half their square on the first axis, and negatives none. */
static void winnow_learns_from_mistakes_and_makes_few(void **state)
{
    (void)state;
    for (int space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++) {
        struct matlunch *learner = NEW_LEARNER("winnow", space, N);
        struct draw draw = {8};
        size_t width = oracle_width(space);
        double sum[2 * N * N] = {0}, odds[2 * N * N], mistakes = 0;
        for (int t = 0; t < 300; t++) {
            double y = draw_below(&draw, 2) ? 1 : -1;
            double x[2 * N] = {y > 0 ? M_SQRT1_2 : 0};
            draw_unit(&draw, (N - 1) * width, x + width);
            for (size_t i = width; i < N * width && y > 0; i++)
                x[i] *= M_SQRT1_2;
            exponential(space, sum, 1.2784645, odds);
            double forecast = oracle_quadratic(space, N, odds, x) / N >= 0.1929666 ? 1 : -1;
            assert_close(play_labelled(learner, x, y).forecast, forecast, 0);
            mistakes += forecast != y;
            oracle_add_dyad(space, N, 1, forecast != y ? y : 0, x, sum);
        }
        struct matlunch_totals totals = matlunch_totals_of(learner);
        assert_close(totals.regret, mistakes, 0);
        assert_close(totals.bound, 7.18225 * log(N), 1e-12);
        assert_true(mistakes > 0 && mistakes <= totals.bound);

        double density[2 * N * N], trace = exponential(space, sum, 1.2784645, odds);
        play_read(learner, MATLUNCH_DENSITY, density);
        for (size_t i = 0; i < width * N * N; i++)
            assert_close(density[i], odds[i] / trace, 1e-12);
        matlunch_free(learner);
    }
}

static void classical_winnow_learns_a_disjunction(void **state)
{
    (void)state;
    enum {
        FEATURES = 1000
    };
    struct matlunch *learner = NEW_LEARNER("winnow", MATLUNCH_CLASSICAL, FEATURES, .k = 2);
    struct draw draw = {10};
    double x[FEATURES], late_mistakes = 0;
    for (int t = 0; t < 600; t++) {
        for (size_t i = 0; i < FEATURES; i++)
            x[i] = draw_below(&draw, 4) == 0;
        double loss = play_labelled(learner, x, x[3] + x[500] > 0 ? 1 : -1).loss;
        late_mistakes += t >= 500 ? loss : 0;
    }
    assert_true(matlunch_totals_of(learner).regret <= matlunch_totals_of(learner).bound);
    assert_close(late_mistakes, 0, 0);

    struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, x);
    trial.has_label = true;
    play_refused(learner, trial, MATLUNCH_INVALID, "1 or -1");
    trial.label = 1;
    x[0] = 2;
    play_refused(learner, trial, MATLUNCH_INVALID, "outside [0, 1]");
    matlunch_free(learner);
}

/* The leader is never beaten, so Delta fades. A late miss must not flatten the weights either. */
static void eg_with_forgetting_never_goes_back_to_a_hopeless_expert(void **state)
{
    (void)state;
    static const double noises[] = {0, 1e-9, 1e-3, 0.1};
    for (size_t i = 0; i < 2 * LENGTH(noises); i++) {
        bool is_real = i % 2;
        struct matlunch *learner =
            NEW_LEARNER("eg", is_real ? MATLUNCH_REAL : MATLUNCH_CLASSICAL, 2, .half_life = 10);
        struct matlunch_trial trial = {.kind = is_real ? MATLUNCH_MATRIX : MATLUNCH_X,
                                       .values = (double[]){101, 0, 0, 0},
                                       .has_label = true};
        struct draw draw = {i};
        double comparator = 0; /* the discounted loss of always forecasting 100 */
        for (int t = 0; t < 2000; t++) {
            trial.label = t == 1500 ? 80 : 100 + noises[i / 2] * draw_normal(&draw);
            struct matlunch_report report = play(learner, trial);
            assert_true(t < 50 || report.forecast > 95);
            comparator = exp2(-0.1) * comparator + pow(trial.label - 100, 2);
            assert_true(!is_real || report.totals.best_loss <= comparator + 1e-9);
            struct matlunch *loaded = play_reload(learner);
            matlunch_free(learner);
            learner = loaded;
        }
        matlunch_free(learner);
    }
}

static void winnow_withdraws_a_bound_that_its_mistakes_have_passed(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("winnow", .n = 2);
    struct matlunch_totals totals = matlunch_totals_of(learner);
    double promised = totals.bound;
    for (int t = 0; t < 30; t++) {
        totals = play_labelled(learner, (double[]){1, 0}, t % 2 ? 1 : -1).totals;
        assert_int_equal(!!isnan(totals.bound), totals.total_loss > promised);
    }
    assert_true(isnan(totals.bound));
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eg_learns_a_pure_state),
        cmocka_unit_test(classical_eg_beats_every_expert_by_blending),
        cmocka_unit_test(an_absent_expert_forecasts_the_mean_of_the_rest),
        cmocka_unit_test(a_score_without_a_label_gives_only_the_forecast),
        cmocka_unit_test(a_gradient_that_would_overflow_is_refused),
        cmocka_unit_test(winnow_learns_from_mistakes_and_makes_few),
        cmocka_unit_test(eg_with_forgetting_never_goes_back_to_a_hopeless_expert),
        cmocka_unit_test(winnow_withdraws_a_bound_that_its_mistakes_have_passed),
        cmocka_unit_test(classical_winnow_learns_a_disjunction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
