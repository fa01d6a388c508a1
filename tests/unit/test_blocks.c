/* Blocks of rows, against the same rows learned singly. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"
#include "tests/unit/support/roster.h"
#include "tests/unit/support/rows.h"

#include <math.h>
#include <stdlib.h>

enum {
    N = 6,
    SQUARE = 2 * N * N,
    MOST_ROWS = 70,
};

/* The matrix whose quadratic form is a row's loss: -log W, I - k W for pca, or W. */
static void write_charge(struct matlunch *learner, double *matrix)
{
    const struct matlunch_config *config = matlunch_config_of(learner);
    double values[N], vectors[SQUARE];
    play_read(learner, MATLUNCH_DENSITY, matrix);
    oracle_eigen(config->space, config->n, matrix, values, vectors);
    for (size_t i = 0; i < config->n; i++) {
        if (matlunch_takes(config, MATLUNCH_OUTCOME))
            values[i] = -log(values[i]);
        else if (roster_field_length(config, MATLUNCH_SUBSPACE))
            values[i] = 1 - (double)config->k * values[i];
    }
    oracle_compose(config->space, config->n, values, vectors, matrix);
}

/* `single` has learned the rows before x, so it knows the mean that x is taken from. */
static double textbook_loss(struct matlunch *single, double mass, const double *charge,
                            const double *x)
{
    const struct matlunch_config *config = matlunch_config_of(single);
    double z[2 * N] = {0}, square = 0;
    if (config->center == MATLUNCH_ON)
        play_read(single, MATLUNCH_MEAN, z);
    for (size_t i = 0; i < config->n * oracle_width(config->space); i++) {
        z[i] = x[i] - z[i];
        square += z[i] * z[i];
    }
    double loss = oracle_quadratic(config->space, config->n, charge, z);
    if (matlunch_takes(config, MATLUNCH_OUTCOME))
        return loss / square;
    return config->center == MATLUNCH_ON ? loss * mass / (mass + 1) : loss;
}

static void check_blocks(const struct matlunch_config *config)
{
    struct matlunch *learner = play_new(*config), *single = play_new(*config),
                    *follower = play_new(*config);
    size_t length = config->n * oracle_width(config->space);
    double keep = config->half_life > 0 ? exp2(-1 / config->half_life) : 1, mass = 0, total = 0;
    struct draw draw = {config->seed};
    const size_t sizes[] = {9, 1, 2, MOST_ROWS, 1, 5};
    for (size_t round = 0; round < LENGTH(sizes); round++) {
        double *rows = rows_draw(&draw, sizes[round], length), charge[SQUARE], losses[MOST_ROWS],
               sum = 0;
        for (size_t i = 0; i < sizes[round] * length; i++)
            rows[i] /= 10;
        struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, rows);
        trial.rows = sizes[round];
        if (!matlunch_takes_blocks(config)) {
            trial.has_label = matlunch_takes_labels(config);
            play_refused(learner, trial, MATLUNCH_INVALID, "singly");
            free(rows);
            break;
        }
        write_charge(learner, charge);
        size_t room = matlunch_block_cost(config, trial.rows).record;
        struct matlunch_report report = {.fields[MATLUNCH_LOSSES] = losses, .record = malloc(room)};
        assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
        assert_in_range(report.record_size, 1, room);
        assert_true(report.record_size <= (trial.rows + 1) * length * sizeof(double) + 200);
        assert_int_equal(matlunch_replay(follower, report.record, report.record_size, NULL),
                         MATLUNCH_OK);
        for (size_t row = 0; row < trial.rows; row++) {
            assert_close(losses[row],
                         textbook_loss(single, keep * mass, charge, rows + row * length), 1e-9);
            play_x(single, rows + row * length);
            mass = keep * mass + 1;
            total = keep * total + losses[row];
            sum += losses[row];
        }
        assert_close(report.loss, sum, 1e-10);
        assert_close(report.totals.total_loss, total, 1e-10);
        assert_int_equal(report.totals.t, matlunch_totals_of(single).t);
        assert_close(report.totals.best_loss, matlunch_totals_of(single).best_loss, 1e-9);
        assert_false(report.totals.regret > report.totals.bound);

        double own[SQUARE], replayed[SQUARE];
        play_read(learner, MATLUNCH_DENSITY, own);
        play_read(follower, MATLUNCH_DENSITY, replayed);
        assert_all_close(config->n * length, replayed, own, 1e-9);
        free(report.record);
        free(rows);
    }
    matlunch_free(play_reload(learner));
    matlunch_free(follower);
    matlunch_free(single);
    matlunch_free(learner);
}

static void every_row_is_charged_to_one_prediction_and_all_are_learned(void **state)
{
    (void)state;
    roster_visit(N, check_blocks);
}

static void only_a_self_tuned_bound_outlasts_a_block(void **state)
{
    (void)state;
    const double rows[] = {0.1, 0.2, 0.3, 0.1};
    const struct matlunch_config configs[] = {{"hedge", .n = 2},
                                              {"pca", .n = 2},
                                              {"hedge", .n = 2, .eta = 1},
                                              {"kt", .n = 2},
                                              {"last-step-minimax", .n = 2}};
    for (size_t i = 0; i < LENGTH(configs); i++) {
        struct matlunch *learner = play_new(configs[i]);
        assert_true(isfinite(rows_learn(learner, rows, 1).totals.bound));
        assert_int_equal(!isnan(rows_learn(learner, rows, 2).totals.bound), i < 2);
        assert_int_equal(!isnan(play_x(learner, rows).totals.bound), i < 2);
        matlunch_free(learner);
    }
}

static void a_bad_row_is_named_and_nothing_is_learned(void **state)
{
    (void)state;
    const struct {
        struct matlunch_config config;
        double value;
        enum matlunch_status status;
    } cases[] = {
        {{"kt", .n = 2}, 0, MATLUNCH_INVALID},
        {{"kt", .n = 2}, NAN, MATLUNCH_INVALID},
        {{"ftl", .n = 2}, 1e200, MATLUNCH_NUMERICAL},
        {{"hedge", .n = 2, .eta = 1}, 2, MATLUNCH_INVALID},
        {{"pca", .n = 2}, 1e3, MATLUNCH_OUTLIER},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct matlunch *learner = play_new(cases[i].config);
        double rows[20][2] = {{0}};
        for (size_t row = 0; row < LENGTH(rows); row++)
            rows[row][0] = row == 13 ? cases[i].value : 0.1 + 0.01 * (double)row;
        struct matlunch_trial trial = {.values = *rows, .rows = LENGTH(rows)};
        play_refused(learner, trial, cases[i].status, "");
        struct matlunch_error error;
        matlunch_update(learner, &trial, &(struct matlunch_report){0}, &error);
        assert_int_equal(error.row, 13);
        matlunch_free(learner);
    }
}

static void the_history_holds_the_ends_of_rounds(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("hedge", .n = 2);
    struct draw draw = {3};
    double *rows = rows_draw(&draw, 37, 2), regrets[500];
    for (size_t round = 0; round < LENGTH(regrets); round++)
        regrets[round] = rows_learn(learner, rows, 37).totals.regret;
    struct matlunch_point points[MATLUNCH_HISTORY_LIMIT];
    size_t count = matlunch_history(learner, points);
    assert_in_range(count, MATLUNCH_HISTORY_LIMIT / 2, MATLUNCH_HISTORY_LIMIT);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(points[i].t % 37, 0);
        assert_close(points[i].regret, regrets[points[i].t / 37 - 1], 0);
    }
    assert_int_equal(points[count - 1].t, 37 * LENGTH(regrets));
    free(rows);
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_charged_to_one_prediction_and_all_are_learned),
        cmocka_unit_test(only_a_self_tuned_bound_outlasts_a_block),
        cmocka_unit_test(a_bad_row_is_named_and_nothing_is_learned),
        cmocka_unit_test(the_history_holds_the_ends_of_rounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
