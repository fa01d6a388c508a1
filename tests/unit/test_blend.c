/* What a blend forecasts: its losses, and how it lives with bad and changing models. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/play.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST = 5, /* experts */
    TRIALS = 1500,
};

struct series {
    size_t n;
    double x[TRIALS][MOST], y[TRIALS];
    double truth[TRIALS]; /* y before it was spoilt */
    double forecasts[TRIALS];
};

/* Outcomes near 100, and experts that miss them by noise of these spreads. */
static struct series *noisy_series(uint64_t seed, size_t n, const double *spreads)
{
    struct draw draw = {seed};
    struct series *series = (struct series *)doubles(sizeof *series / sizeof(double) + 1);
    series->n = n;
    for (size_t t = 0; t < TRIALS; t++) {
        series->y[t] = series->truth[t] = 100 + draw_normal(&draw);
        for (size_t i = 0; i < n; i++)
            series->x[t][i] = series->y[t] + spreads[i] * draw_normal(&draw);
    }
    return series;
}

/* Blends the series, and returns the RMSE from trial `first` on. */
static double run(struct series *series, double quantile, size_t first)
{
    struct matlunch *learner = NEW_LEARNER("blend", .n = series->n, .quantile = quantile);
    double total = 0;
    for (size_t t = 0; t < TRIALS; t++) {
        struct matlunch_report report = play_labelled(learner, series->x[t], series->y[t]);
        assert_true(report.totals.regret <= report.totals.bound);
        series->forecasts[t] = report.forecast;
        total += t < first ? 0 : pow(report.forecast - series->truth[t], 2);
    }
    matlunch_free(learner);
    return sqrt(total / (double)(TRIALS - first));
}

static void the_first_forecast_is_the_mean_of_those_present(void **state)
{
    (void)state;
    static const struct {
        double quantile, y, loss, best_loss;
    } cases[] = {{0, 5, 9, 4}, {0.9, 5, 2.7, 1.8}, {0.9, 0, 0.2, 0.1}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct matlunch *learner = NEW_LEARNER("blend", .n = 3, .quantile = cases[i].quantile);
        struct matlunch_report report = play_labelled(learner, (double[]){1, NAN, 3}, cases[i].y);
        assert_close(report.forecast, 2, 1e-15);
        assert_close(report.loss, cases[i].loss, 1e-14);
        assert_close(report.totals.best_loss, cases[i].best_loss, 1e-14);
        matlunch_free(learner);
    }
}

static void the_weights_make_the_next_forecast(void **state)
{
    (void)state;
    struct series *series = noisy_series(1, 3, (double[]){1, 2, 3});
    struct matlunch *learner = NEW_LEARNER("blend", .n = 3);
    for (size_t t = 0; t < 200; t++) {
        double w[3], *x = series->x[t];
        play_read(learner, MATLUNCH_WEIGHTS, w);
        assert_close(w[0] + w[1] + w[2], 1, 1e-14);
        assert_close(play_labelled(learner, x, series->y[t]).forecast,
                     w[0] * x[0] + w[1] * x[1] + w[2] * x[2], 1e-12);
    }
    matlunch_free(learner);
    free(series);
}

static void biases_that_cancel_beat_every_expert(void **state)
{
    (void)state;
    struct series *series = noisy_series(2, 3, (double[]){1, 1, 6});
    for (size_t t = 0; t < TRIALS; t++) {
        series->x[t][0] += 2;
        series->x[t][1] -= 4;
    }
    assert_close(run(series, 0, 100), 0.75, 0.1); /* the best fixed weights give 0.74 */
    free(series);
}

static void a_quantile_is_exceeded_as_often_as_it_should_be(void **state)
{
    (void)state;
    struct series *series = noisy_series(3, 4, (double[]){0, 0, 0, 0});
    for (size_t t = 0; t < TRIALS; t++)
        memcpy(series->x[t], (double[]){97, 99, 101, 103}, 4 * sizeof(double));
    run(series, 0.9, 0);
    size_t above = 0;
    for (size_t t = 0; t < TRIALS; t++)
        above += series->y[t] > series->forecasts[t];
    assert_close((double)above / TRIALS, 0.1, 0.03);
    free(series);
}

static void one_wild_value_does_no_lasting_harm(void **state)
{
    (void)state;
    static const double spreads[][3] = {{0.1, 3, 10}, {1, 5}}, wild[] = {0, 9999, -1e100};
    static const size_t times[] = {0, 1, 4, 200};
    for (size_t s = 0; s < LENGTH(spreads); s++) {
        struct series *series = noisy_series(4, 3 - s, spreads[s]);
        double clean = run(series, 0, 300);
        for (size_t i = 0; i < LENGTH(times) * LENGTH(wild) * 2; i++) {
            size_t t = times[i / 2 % LENGTH(times)];
            double *cell = i % 2 ? &series->y[t] : &series->x[t][0], kept = *cell;
            *cell = wild[i / 2 / LENGTH(times)];
            assert_true(run(series, 0, 300) < 1.05 * clean);
            *cell = kept;
        }
        free(series);
    }
}

static void a_wild_forecast_is_named_and_counts_as_absent(void **state)
{
    (void)state;
    for (size_t n = 2; n <= 3; n++) {
        struct series *series = noisy_series(5, n, (double[]){1, 1, 1});
        struct matlunch *learner = NEW_LEARNER("blend", .n = n);
        for (size_t t = 0; t < 50; t++)
            play_labelled(learner, series->x[t], series->y[t]);
        struct matlunch *twin = play_reload(learner);

        double ignored[3];
        struct matlunch_report report = {.fields[MATLUNCH_IGNORED] = ignored};
        struct matlunch_trial trial = {MATLUNCH_X, (double[]){100, -9999, 101}, .has_label = true,
                                       .label = 99};
        assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
        assert_true(ignored[0] == 1 && isnan(ignored[1]));
        struct matlunch_report without = play_labelled(twin, (double[]){100, NAN, 101}, 99);
        assert_close(report.forecast, without.forecast, 0);
        assert_close(report.totals.regret, without.totals.regret, 0);
        matlunch_free(learner);
        matlunch_free(twin);
        free(series);
    }
}

/* Even as the majority, and even after an outcome that they hit exactly. */
static void stuck_models_never_come_back(void **state)
{
    (void)state;
    static const struct {
        size_t n, stuck, since;
    } cases[] = {{2, 1, 0}, {2, 1, 500}, {5, 1, 0}, {5, 3, 0}, {5, 3, 500}};
    for (size_t c = 0; c < LENGTH(cases); c++) {
        struct series *series = noisy_series(6, cases[c].n, (double[]){1, 1, 1, 1, 1});
        for (size_t t = cases[c].since; t < TRIALS; t++)
            memset(series->x[t], 0, cases[c].stuck * sizeof(double));
        series->y[1000] = 0;
        run(series, 0, 0);
        size_t first = cases[c].since ? cases[c].since + 2 : 20;
        assert_all_close(TRIALS - first, series->forecasts + first, series->truth + first, 5);
        free(series);
    }
}

static void a_new_leader_takes_over_in_any_units(void **state)
{
    (void)state;
    static const double rescalings[] = {1, 1e-4, 1e4};
    for (size_t i = 0; i < LENGTH(rescalings); i++) {
        struct series *series = noisy_series(7, 5, (double[]){0.3, 3, 3, 3, 3});
        for (size_t t = 1000; t < TRIALS; t++) {
            double *x = series->x[t], leader = x[0];
            if (t >= 1200) {
                x[0] = x[1];
                x[1] = leader;
            }
            for (size_t j = 0; j < 5; j++)
                x[j] *= rescalings[i];
            series->y[t] = series->truth[t] *= rescalings[i];
        }
        assert_true(run(series, 0, 1260) < 0.36 * rescalings[i]);
        free(series);
    }
}

static void the_units_do_not_matter(void **state)
{
    (void)state;
    static const double units[] = {1e-300, 1e-100, 1e-7, 5e97};
    for (size_t i = 0; i < 2 * LENGTH(units); i++) {
        struct series *plain = noisy_series(8, 3, (double[]){1, 2, 3});
        struct series *scaled = noisy_series(8, 3, (double[]){1, 2, 3});
        double unit = units[i / 2], quantile = i % 2 ? 0.8 : 0;
        for (size_t t = 0; t < TRIALS; t++) {
            scaled->y[t] *= unit;
            for (size_t j = 0; j < 3; j++)
                scaled->x[t][j] *= unit;
        }
        run(plain, quantile, 0);
        run(scaled, quantile, 0);
        for (size_t t = 0; t < TRIALS; t++)
            assert_close(scaled->forecasts[t] / unit, plain->forecasts[t], 1e-8);
        free(plain);
        free(scaled);
    }
}

static void experts_that_agree_are_repeated_exactly(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("blend", .n = 3);
    for (size_t t = 0; t < 40; t++) {
        double x = t < 10 ? 0 : 0.1 * (double)t;
        struct matlunch_report report = play_labelled(learner, (double[]){x, x, x}, t < 20 ? x : 1);
        assert_true(report.forecast == x && report.totals.regret == 0 && report.totals.bound == 0);
    }
    matlunch_free(learner);
}

static void bad_settings_and_trials_are_refused(void **state)
{
    (void)state;
    struct matlunch_error error;
    struct matlunch_config config = {"blend", .n = 2, .quantile = 90};
    assert_int_equal(matlunch_resolve(&config, &error), MATLUNCH_INVALID);
    assert_non_null(strstr(error.message, "between 0 and 1"));

    struct matlunch *learner = NEW_LEARNER("blend", .n = 2);
    struct matlunch_trial trial = {MATLUNCH_X, (double[]){NAN, NAN}, .has_label = true};
    play_refused(learner, trial, MATLUNCH_INVALID, "at least one expert");
    trial.values = (double[]){1, INFINITY};
    play_refused(learner, trial, MATLUNCH_INVALID, "infinite");
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_forecast_is_the_mean_of_those_present),
        cmocka_unit_test(the_weights_make_the_next_forecast),
        cmocka_unit_test(biases_that_cancel_beat_every_expert),
        cmocka_unit_test(a_quantile_is_exceeded_as_often_as_it_should_be),
        cmocka_unit_test(one_wild_value_does_no_lasting_harm),
        cmocka_unit_test(a_wild_forecast_is_named_and_counts_as_absent),
        cmocka_unit_test(stuck_models_never_come_back),
        cmocka_unit_test(a_new_leader_takes_over_in_any_units),
        cmocka_unit_test(the_units_do_not_matter),
        cmocka_unit_test(experts_that_agree_are_repeated_exactly),
        cmocka_unit_test(bad_settings_and_trials_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
