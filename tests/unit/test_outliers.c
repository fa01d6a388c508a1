/* The outlier rule, for centred learners and for classical eg. */
#include "tests/unit/support/check.h"
#include "tests/unit/support/play.h"

#include <math.h>

/* After rows of 0, 1, 0, 1, ... times `unit` in the second feature, the furthest was 1 away. */
static struct matlunch *alternate(double unit, int count, double half_life)
{
    struct matlunch *learner = NEW_LEARNER("pca", .n = 2, .half_life = half_life);
    for (int t = 0; t < count; t++)
        play_x(learner, (double[]){1e3 * unit, t % 2 * unit});
    return learner;
}

static enum matlunch_status offer(struct matlunch *learner, struct matlunch_trial trial,
                                  struct matlunch_error *error)
{
    return matlunch_update(learner, &trial, &(struct matlunch_report){0}, error);
}

static void the_limit_is_a_hundred_times_the_furthest_row_in_any_unit(void **state)
{
    (void)state;
    const double units[] = {1, 1e-200, 1e90};
    for (size_t i = 0; i < LENGTH(units); i++) {
        double unit = units[i];
        struct matlunch *first = alternate(unit, 10, 0), *learner = play_reload(first);
        struct matlunch_trial beyond = {.values = (double[]){1e3 * unit, 100.6 * unit}};
        play_refused(learner, beyond, MATLUNCH_OUTLIER, "from the mean");
        struct matlunch_error error;
        offer(learner, beyond, &error);
        assert_true(error.feature == 1 && error.row == MATLUNCH_NONE);
        assert_int_equal(matlunch_score(learner, &beyond, &(struct matlunch_report){0}, NULL),
                         MATLUNCH_OK);
        play_x(learner, (double[]){1e3 * unit, 100.4 * unit});
        matlunch_free(learner);
        matlunch_free(first);
    }
}

static void early_rows_and_a_first_movement_are_never_refused(void **state)
{
    (void)state;
    struct matlunch *young = alternate(1, 9, 0), *still = alternate(0, 50, 0);
    assert_int_equal(play_x(young, (double[]){0, 1e9}).totals.t, 10);
    assert_int_equal(play_x(still, (double[]){0, 1e9}).totals.t, 51);
    matlunch_free(still);
    matlunch_free(young);
}

static void the_limit_is_never_forgotten_and_force_raises_it(void **state)
{
    (void)state;
    struct matlunch *learner = alternate(1, 10, 2);
    for (int t = 0; t < 500; t++)
        play_x(learner, (double[]){1e3, 0});
    play_x(learner, (double[]){1e3, 2});
    struct matlunch_trial wild = {.values = (double[]){1e3, -9999}};
    play_refused(learner, wild, MATLUNCH_OUTLIER, "force");
    wild.force = true;
    play(learner, wild);
    assert_int_equal(play_x(learner, (double[]){1e3, 5e5}).totals.t, 513);
    matlunch_free(learner);
}

static void a_wild_forecast_or_outcome_is_refused(void **state)
{
    (void)state;
    struct matlunch *learner = NEW_LEARNER("eg", MATLUNCH_CLASSICAL, 3);
    for (int t = 0; t < 10; t++)
        play_labelled(learner, (double[]){NAN, 51, 48}, 50);
    struct matlunch_trial trial = {
        .values = (double[]){NAN, 51, 251}, .has_label = true, .label = 50};
    struct matlunch_error error;
    assert_int_equal(offer(learner, trial, &error), MATLUNCH_OUTLIER);
    assert_int_equal(error.feature, 2);
    trial.label = -9999;
    play_refused(learner, trial, MATLUNCH_OUTLIER, "more than 2 away");
    play_labelled(learner, (double[]){NAN, 51, 249}, 50);
    assert_all_close(2, matlunch_expert_losses(learner) + 1, ((double[]){11, 40 + 199 * 199}), 0);
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_is_a_hundred_times_the_furthest_row_in_any_unit),
        cmocka_unit_test(early_rows_and_a_first_movement_are_never_refused),
        cmocka_unit_test(the_limit_is_never_forgotten_and_force_raises_it),
        cmocka_unit_test(a_wild_forecast_or_outcome_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
