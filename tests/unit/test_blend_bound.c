/* A seeded search for a run that breaks a blend's bound, with delays, absences, outliers and
 * amendments. The regrets are totalled here, from the forecasts alone. A second learner follows
 * each run through records and saved state, and must end up the very same. */
#include "lib/blend/round.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/play.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RUNS = 300,
    STEPS = 500,
    MOST_AT_ONCE = 6,
    MOST_EVER = 40,
};

enum opponent {
    NOISE,     /* experts of different quality, and a leader that changes */
    SPITE,     /* the outcome is the forecast of the expert that is farthest from the blend's */
    FAVOURITE, /* it is the forecast of one expert, which is best only when that matters most */
    LOPSIDED,  /* it is nearly always 0, and seldom huge */
    STEADY,    /* it is always 0, so regrets grow by equal steps, also while keys wait */
    OPPONENT_COUNT,
};

struct waiting {
    double x[MOST_EVER]; /* by expert, NaN for those absent or ignored */
    double forecast, y;
    size_t due, issued_at;
};

struct run {
    struct draw draw;
    struct matlunch *learner, *follower;
    enum opponent opponent;
    double quantile, unit, absences, outliers, amendments;
    size_t longest_delay;

    size_t n, ever, present[MOST_AT_ONCE]; /* the expert at each index */
    struct waiting trials[STEPS];
    long double regrets[MOST_EVER], total, largest_step;
    bool has_taken_part[MOST_EVER];
    size_t t, most_late;
    char record[1024];
};

static bool chance(struct run *run, double probability)
{
    return draw_uniform(&run->draw) < probability;
}

static double spoil(struct run *run, double value)
{
    return chance(run, run->outliers) ? value * pow(10, 8 * draw_uniform(&run->draw)) : value;
}

static long double loss(const struct run *run, long double forecast, long double y)
{
    if (run->quantile == 0)
        return (forecast - y) * (forecast - y);
    return fmaxl(run->quantile * (y - forecast), (run->quantile - 1) * (y - forecast));
}

static void follow(struct run *run, const struct matlunch_report *report)
{
    assert_int_equal(matlunch_replay(run->follower, run->record, report->record_size, NULL),
                     MATLUNCH_OK);
}

static void amend(struct run *run)
{
    size_t retired = draw_below(&run->draw, run->n), count = run->n > 1 && chance(run, 0.6);
    size_t added = run->ever < MOST_EVER && run->n - count < MOST_AT_ONCE && chance(run, 0.7);
    assert_int_equal(matlunch_amend(run->learner, &retired, count, added, NULL), MATLUNCH_OK);
    run->n -= count;
    for (size_t i = retired; count && i < run->n; i++)
        run->present[i] = run->present[i + 1];
    if (added)
        run->present[run->n++] = run->ever++;
    matlunch_free(run->follower);
    run->follower = play_reload(run->learner);
}

/* The proof asks nothing of the rules, so it must survive ones that trust only the worst expert. */
static void sabotage(struct matlunch *learner)
{
    const struct experts *experts = &((struct blend *)learner->state)->experts;
    size_t worst = 0;
    for (size_t i = 0; i < experts->count; i++)
        worst = experts->list[i].regret < experts->list[worst].regret ? i : worst;
    for (size_t i = 0; i < experts->count; i++)
        experts->list[i].long_rating = experts->list[i].short_rating = i == worst ? -2 : 2;
}

static double draw_forecast(struct run *run, size_t expert, size_t step)
{
    double noise = draw_normal(&run->draw);
    if (run->opponent == LOPSIDED || run->opponent == STEADY)
        return (double)expert * (1 + noise / 100);
    if (run->opponent == FAVOURITE)
        return noise * (step % 4 ? 1 : 5);
    return noise * (double)(1 + 3 * ((expert + step / 150) % 3));
}

static double choose_outcome(struct run *run, const double *x, double forecast, size_t step)
{
    if (run->opponent == NOISE)
        return run->unit * draw_normal(&run->draw) / 10;
    if (run->opponent == LOPSIDED || run->opponent == STEADY)
        return run->opponent == STEADY || step % 20 ? 0 : 100 * run->unit;
    double y = forecast;
    for (size_t i = 0; i < run->n; i++)
        if (run->opponent == SPITE ? fabs(x[i] - forecast) > fabs(y - forecast)
                                   : !isnan(x[i]) && (i == 0) == (step % 4 == 0))
            y = x[i];
    return y;
}

static void issue(struct run *run, size_t step)
{
    double x[MOST_AT_ONCE], ignored[MOST_AT_ONCE];
    size_t sure = draw_below(&run->draw, run->n);
    for (size_t i = 0; i < run->n; i++)
        x[i] = i != sure && chance(run, run->absences)
                   ? NAN
                   : run->unit * spoil(run, draw_forecast(run, run->present[i], step));

    char key[24];
    snprintf(key, sizeof key, "%zu", step);
    struct matlunch_report report = {.fields[MATLUNCH_IGNORED] = ignored, .record = run->record};
    assert_int_equal(matlunch_forecast(run->learner, key, x, &report, NULL), MATLUNCH_OK);
    follow(run, &report);
    for (size_t i = 0; i < run->n && !isnan(ignored[i]); i++)
        x[(size_t)ignored[i]] = NAN;

    struct waiting *trial = &run->trials[step];
    for (size_t expert = 0; expert < MOST_EVER; expert++)
        trial->x[expert] = NAN;
    for (size_t i = 0; i < run->n; i++)
        trial->x[run->present[i]] = x[i];
    trial->forecast = report.forecast;
    trial->y = spoil(run, choose_outcome(run, x, report.forecast, step));
    trial->due = step + draw_below(&run->draw, run->longest_delay + 1);
    trial->issued_at = run->t;
}

static void check_totals(const struct run *run, struct matlunch_totals totals)
{
    long double regret = -INFINITY;
    for (size_t expert = 0; expert < run->ever; expert++)
        if (run->has_taken_part[expert])
            regret = fmaxl(regret, run->regrets[expert]);
    double round_off = 1e-12 * (double)(run->total + fabsl(regret));
    assert_close(totals.total_loss, run->total, round_off);
    assert_close(totals.regret, regret, round_off);

    /* The totals lift a bound that round-off has passed, so read the one that was proved. */
    const struct blend *blend = run->learner->state;
    assert_true(regret <= regret_bound(&blend->regret) + round_off);
    assert_true(regret_is_sound(&blend->regret, &blend->experts, run->t));

    double late = (double)run->most_late;
    assert_true(totals.bound <=
                round_off + run->largest_step * sqrt((double)run->t) *
                                (4 * sqrt(1 + late) + sqrt(MOST_AT_ONCE * (1 + 10 * late))));
}

static void observe(struct run *run, size_t step)
{
    const struct waiting *trial = &run->trials[step];
    bool is_dropped = chance(run, 0.02);
    char key[24];
    snprintf(key, sizeof key, "%zu", step);
    struct matlunch_report report = {.record = run->record};
    assert_int_equal(
        matlunch_observe(run->learner, key, is_dropped ? NAN : trial->y, &report, NULL),
        MATLUNCH_OK);
    follow(run, &report);
    if (is_dropped)
        return;

    if (run->t - trial->issued_at > run->most_late)
        run->most_late = run->t - trial->issued_at;
    run->t++;
    run->total += loss(run, trial->forecast, trial->y);
    for (size_t expert = 0; expert < run->ever; expert++) {
        if (isnan(trial->x[expert]))
            continue;
        long double gain =
            loss(run, trial->forecast, trial->y) - loss(run, trial->x[expert], trial->y);
        run->regrets[expert] += gain;
        run->largest_step = fmaxl(run->largest_step, fabsl(gain));
        run->has_taken_part[expert] = true;
    }
    check_totals(run, report.totals);
}

static double one_of(struct run *run, double a, double b, double c)
{
    return (double[]){a, b, c}[draw_below(&run->draw, 3)];
}

static void start(struct run *run, uint64_t seed)
{
    *run = (struct run){.draw = {seed}, .opponent = seed % OPPONENT_COUNT};
    run->quantile = one_of(run, 0, 0, draw_uniform(&run->draw));
    run->unit = one_of(run, 1, 1e-100, 1e80);
    run->absences = one_of(run, 0, 0.1, 0.6);
    run->outliers = one_of(run, 0, 0, 0.01);
    run->amendments = one_of(run, 0, 0.005, 0.05);
    run->longest_delay = (size_t)one_of(run, 0, 2, 30);
    run->n = run->ever = 2 + draw_below(&run->draw, MOST_AT_ONCE - 1);
    for (size_t i = 0; i < run->n; i++)
        run->present[i] = i;
    run->learner = NEW_LEARNER("blend", .n = run->n, .quantile = run->quantile);
    run->follower = play_reload(run->learner);
}

static void finish(struct run *run)
{
    char *saved = play_save(run->learner), *followed = play_save(run->follower);
    assert_int_equal(matlunch_state_size(run->learner), matlunch_state_size(run->follower));
    assert_memory_equal(saved, followed, matlunch_state_size(run->learner));
    free(saved);
    free(followed);
    matlunch_free(run->learner);
    matlunch_free(run->follower);
}

static void no_run_breaks_the_bound(void **state)
{
    (void)state;
    static struct run run;
    size_t overruled = 0, overruled_late = 0;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        start(&run, seed);
        for (size_t step = 0; step < STEPS; step++) {
            if (chance(&run, run.amendments))
                amend(&run);
            if (seed >= RUNS / 2) {
                sabotage(run.learner);
                sabotage(run.follower);
            }
            issue(&run, step);
            for (size_t age = 0; age <= step && age <= run.longest_delay; age++)
                if (run.trials[step - age].due == step)
                    observe(&run, step - age);
        }
        bool had_excess = ((const struct blend *)run.learner->state)->regret.excess_bound > 0;
        overruled += had_excess;
        overruled_late += had_excess && run.longest_delay;
        finish(&run);
    }

    /* Only such runs put the second half of the proof to the test. */
    print_message("%zu runs had an excess, %zu of them with delays\n", overruled, overruled_late);
    assert_true(overruled >= RUNS / 20 && overruled_late >= RUNS / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_run_breaks_the_bound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
