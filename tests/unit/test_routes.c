/* laplace and kt give the same answers whether a round goes by resolvents or by the eigenbasis. */
#include <math.h>
#include <stdlib.h>

#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/play.h"

enum {
    N = 35
};

static struct matlunch_report update(struct matlunch *learner, struct matlunch_trial trial,
                                     bool reads_spectrum)
{
    double eigenvalues[N];
    struct matlunch_report report = {0};
    report.fields[MATLUNCH_EIGENVALUES] = reads_spectrum ? eigenvalues : NULL;
    assert_int_equal(matlunch_update(learner, &trial, &report, NULL), MATLUNCH_OK);
    report.fields[MATLUNCH_EIGENVALUES] = NULL;
    return report;
}

/* The second learner reads its spectrum often and then seldom, is reloaded, and is given some
 * outcomes. */
static void compare_routes(const char *name, const double *rows, size_t count, struct draw *draw)
{
    struct matlunch *steady = NEW_LEARNER(name, .n = N), *moving = NEW_LEARNER(name, .n = N);
    for (size_t t = 0; t < count; t++) {
        struct matlunch_trial trial = play_trial(steady, MATLUNCH_X, rows + t * N);
        if (t > count / 2 && t % 7 == 0)
            trial = (struct matlunch_trial){MATLUNCH_OUTCOME, .outcome = draw_below(draw, N)};
        if (t == count / 3) {
            struct matlunch *loaded = play_reload(moving);
            matlunch_free(moving);
            moving = loaded;
        }
        struct matlunch_report scored = {0};
        assert_int_equal(matlunch_score(moving, &trial, &scored, NULL), MATLUNCH_OK);
        struct matlunch_report wanted = update(steady, trial, true);
        struct matlunch_report got =
            update(moving, trial, draw_below(draw, t < count / 4 ? 4 : 60) == 0);
        assert_close(scored.loss, wanted.loss, 2e-9);
        assert_close(got.loss, wanted.loss, 2e-9);
        assert_close(got.totals.regret, wanted.totals.regret, 2e-9 * wanted.totals.regret);
    }
    matlunch_free(steady);
    matlunch_free(moving);
}

static void the_route_does_not_show(void **state)
{
    (void)state;
    const size_t count = 300;
    struct draw draw = {1};
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        double *rows = draw_stream(&draw, stream, MATLUNCH_REAL, N, count);
        compare_routes(stream % 2 ? "kt" : "laplace", rows, count, &draw);
        free(rows);
    }
}

/* Its regret under laplace is ln C(t + n - 1, t), so any bias in a trial's loss adds up in view. */
static void a_repeated_dyad_keeps_to_its_closed_form(void **state)
{
    (void)state;
    double x[N], wanted = 0;
    draw_unit(&(struct draw){2}, N, x);
    struct matlunch *learner = NEW_LEARNER("laplace", .n = N);
    for (int t = 1; t <= 50000; t++) {
        wanted += log1p((N - 1.0) / t);
        assert_close(play_x(learner, x).totals.regret, wanted, 1e-9 * wanted);
    }
    matlunch_free(learner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_route_does_not_show),
        cmocka_unit_test(a_repeated_dyad_keeps_to_its_closed_form),
    };
    return cmocka_run_group_tests_name("routes", tests, NULL, NULL);
}
