/* What holds for every learner, in every space and mode. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"
#include "tests/unit/support/roster.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 5,
    SQUARE = 2 * N * N,
};

/* A learner that is charged for its draw has a bound in expectation only. */
static bool is_drawn(const struct matlunch_config *config)
{
    enum matlunch_field field = matlunch_default_field(config);
    return field == MATLUNCH_DIRECTION || field == MATLUNCH_CHOICE;
}

static void check_accounts(const struct matlunch_config *config)
{
    struct matlunch *learner = play_new(*config);
    struct draw draw = {1};
    double values[SQUARE], total = 0;
    double keep = config->half_life > 0 ? pow(0.5, 1 / config->half_life) : 1;
    bool assumes_more = is_drawn(config) || strstr(matlunch_comparator(config), "assumed");
    for (uint64_t t = 1; t <= 60; t++) {
        struct matlunch_trial trial = roster_trial(learner, t % 4, &draw, values);
        struct matlunch_report scored = {0};
        assert_int_equal(matlunch_score(learner, &trial, &scored, NULL), MATLUNCH_OK);
        assert_int_equal(scored.totals.t, t - 1);
        struct matlunch_report report = play(learner, trial);
        total = keep * total + report.loss;
        assert_int_equal(report.totals.t, t);
        assert_close(report.loss, scored.loss, 1e-12);
        assert_close(report.totals.total_loss, total, 1e-11);
        assert_close(report.totals.regret, total - report.totals.best_loss, 1e-11);
        if (keep < 1)
            assert_true(isnan(report.totals.bound));
        else if (!assumes_more && !isnan(report.totals.bound))
            assert_true(report.totals.regret <= report.totals.bound);
    }
    matlunch_free(learner);
}

static void totals_add_up_and_regret_keeps_to_its_bound(void **state)
{
    (void)state;
    roster_visit(N, check_accounts);
}

static double complex number_at(const double *values, size_t width, size_t i)
{
    return width == 2 ? values[2 * i] + I * values[2 * i + 1] : values[i];
}

static void rotate(const struct matlunch_config *config, const double *turn, const double *x,
                   double *turned)
{
    size_t width = oracle_width(config->space);
    for (size_t i = 0; i < config->n; i++) {
        double complex sum = 0;
        for (size_t j = 0; j < config->n; j++)
            sum += number_at(turn, width, i * config->n + j) * number_at(x, width, j);
        memcpy(turned + i * width, &sum, width * sizeof *turned);
    }
}

static void assert_same_totals(const struct matlunch_config *config, struct matlunch_totals a,
                               struct matlunch_totals b)
{
    assert_close(a.best_loss, b.best_loss, 1e-6);
    if (!is_drawn(config))
        assert_close(a.total_loss, b.total_loss, 1e-6);
}

static void check_rotation(const struct matlunch_config *config)
{
    if (config->space == MATLUNCH_CLASSICAL)
        return;
    struct matlunch *plain = play_new(*config), *turned = play_new(*config);
    struct draw draw = {2};
    double turn[SQUARE], x[SQUARE], turned_x[SQUARE];
    draw_rotation(&draw, config->space, config->n, turn);
    for (int t = 0; t < 30; t++) {
        struct matlunch_trial trial = roster_trial(plain, MATLUNCH_X, &draw, x);
        struct matlunch_totals totals = play(plain, trial).totals;
        rotate(config, turn, x, turned_x);
        trial.values = turned_x;
        assert_same_totals(config, play(turned, trial).totals, totals);
    }
    matlunch_free(plain);
    matlunch_free(turned);
}

static void rotating_the_data_changes_no_total(void **state)
{
    (void)state;
    roster_visit(N, check_rotation);
}

/* The matrix learners are given real values, whatever their space. Only minimax, which is limited
 * to n = 2, plays the two games differently. */
static void check_diagonal(const struct matlunch_config *config)
{
    struct matlunch_config diagonal = *config;
    diagonal.space = MATLUNCH_CLASSICAL;
    if (config->n == 2 || config->space == MATLUNCH_CLASSICAL || matlunch_resolve(&diagonal, NULL))
        return;
    struct matlunch *matrix = play_new(*config), *classical = play_new(diagonal);
    struct draw draw = {3};
    for (int t = 0; t < 40; t++) {
        double values[SQUARE], square[N * N] = {0};
        struct matlunch_trial trial = roster_trial(classical, MATLUNCH_LOSS, &draw, values);
        if (trial.kind == MATLUNCH_X) {
            memset(values, 0, sizeof values);
            values[draw_below(&draw, N)] = 1;
        }
        struct matlunch_report report = play(classical, trial);
        for (size_t i = 0; i < N; i++)
            square[i * N + i] = values[i];
        trial.values = trial.kind == MATLUNCH_X ? values : square;
        struct matlunch_totals totals = play(matrix, trial).totals;
        if (trial.has_label)
            assert_close(totals.total_loss, report.totals.total_loss, 1e-9);
        else
            assert_same_totals(config, totals, report.totals);
    }
    matlunch_free(matrix);
    matlunch_free(classical);
}

static void diagonal_data_gives_the_classical_game(void **state)
{
    (void)state;
    roster_visit(N, check_diagonal);
}

static void check_refusals(const struct matlunch_config *config)
{
    struct matlunch *learner = play_new(*config);
    struct draw draw = {4};
    double values[SQUARE];
    for (int kind = MATLUNCH_X; kind <= MATLUNCH_MATRIX; kind++) {
        play(learner, roster_trial(learner, kind, &draw, values));
        const struct matlunch_trial good = roster_trial(learner, kind, &draw, values);
        struct matlunch_trial bad = good;
        bad.has_label = !good.has_label;
        play_refused(learner, bad, MATLUNCH_INVALID, " y");
        bad = good;
        bad.kind = MATLUNCH_OUTCOME;
        bad.outcome = config->n;
        play_refused(learner, bad, MATLUNCH_INVALID, "outcome");
        bad.kind = MATLUNCH_MATRIX + 1;
        play_refused(learner, bad, MATLUNCH_INVALID, "a trial is one of");
        if (good.kind == MATLUNCH_OUTCOME)
            continue;
        bad = good;
        bad.values = NULL;
        play_refused(learner, bad, MATLUNCH_INVALID, "has no values");
        bad = good;
        bad.label = NAN;
        if (good.has_label)
            play_refused(learner, bad, MATLUNCH_INVALID, "y must be a finite");
        bad = good;
        bad.is_complex = true;
        if (!good.is_complex)
            play_refused(learner, bad, MATLUNCH_INVALID, "space complex");
        size_t second = oracle_width(config->space);
        values[second] += 0.01;
        if (good.kind != MATLUNCH_X && config->space != MATLUNCH_CLASSICAL)
            play_refused(learner, good, MATLUNCH_INVALID, "[1][0]");
        values[second] = -INFINITY;
        play_refused(learner, good, MATLUNCH_INVALID, "[1] is infinite");
        values[second] = NAN;
        if (!good.has_label || config->space != MATLUNCH_CLASSICAL)
            play_refused(learner, good, MATLUNCH_INVALID, "[1] is null");
        values[second] = 2e100;
        if (good.kind != MATLUNCH_X)
            play_refused(learner, good, MATLUNCH_NUMERICAL, "1e100");
    }

    struct matlunch_trial trial = roster_trial(learner, MATLUNCH_X, &draw, values);
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++) {
        struct matlunch_report report = {0};
        report.fields[field] = values;
        if (!roster_field_length(config, field))
            assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_INVALID);
    }
    assert_int_equal(matlunch_totals_of(learner).t, 4);
    matlunch_free(learner);
}

static void refusals_name_the_cause_and_change_nothing(void **state)
{
    (void)state;
    roster_visit(N, check_refusals);
}

/* Trials of wildly different sizes are learned with finite results, or refused. */
static void play_wildly(struct matlunch_config config)
{
    if (matlunch_resolve(&config, NULL))
        return;
    const double scales[] = {1, 1e-160, 1e99, 0, 1e-320, 1, 1e50, 1e-30, 1, 1};
    struct matlunch *learner = play_new(config), *model = play_new(config);
    struct matlunch_report report = roster_report(&config, true);
    struct draw draw = {5};
    for (size_t t = 0; t < 2 * LENGTH(scales); t++) {
        double values[SQUARE] = {0};
        struct matlunch_trial trial = roster_trial(model, t % 4, &draw, values);
        for (size_t i = 0; i < SQUARE; i++)
            values[i] *= scales[t % LENGTH(scales)];
        trial.force = true;
        if (matlunch_update(learner, &trial, &report, NULL) != MATLUNCH_OK) {
            assert_true(scales[t % LENGTH(scales)] != 1);
            continue;
        }
        assert_true(isfinite(report.loss + report.totals.regret) && !isinf(report.totals.bound));
        bool is_described = report.totals.t > config.n + 1 && scales[t % LENGTH(scales)] > 1e-155;
        for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
            if ((is_described || !matlunch_field_info(field)->of_trial) &&
                matlunch_field_info(field)->form != MATLUNCH_FORM_FEATURES)
                for (size_t i = 0; i < roster_field_length(&config, field); i++)
                    assert_true(isfinite(report.fields[field][i]));
    }
    matlunch_free(play_reload(learner));
    roster_release(&report);
    matlunch_free(model);
    matlunch_free(learner);
}

static void check_extremes(const struct matlunch_config *config)
{
    for (int high = 0; high < 2; high++) {
        struct matlunch_config extreme = *config;
        double *settings[] = {&extreme.eta, &extreme.budget, &extreme.half_life};
        for (size_t i = 0; i < LENGTH(settings); i++)
            if (*settings[i] > 0)
                *settings[i] = high ? 1e100 : 1e-100;
        if (extreme.horizon && high)
            extreme.horizon = UINT64_C(1) << 53;
        extreme.k = high ? config->n - 1 : 1;
        play_wildly(extreme);
    }
}

static void extreme_settings_and_data_stay_finite(void **state)
{
    (void)state;
    roster_visit(N, check_extremes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_add_up_and_regret_keeps_to_its_bound),
        cmocka_unit_test(rotating_the_data_changes_no_total),
        cmocka_unit_test(diagonal_data_gives_the_classical_game),
        cmocka_unit_test(refusals_name_the_cause_and_change_nothing),
        cmocka_unit_test(extreme_settings_and_data_stay_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
