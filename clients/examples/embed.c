/* libmatlunch without the daemon: Matrix KT watches points on a tilted ellipse, and finds its axis.
 *
 *   cc embed.c -Ilib build/libmatlunch.a $(pkg-config --libs lapacke openblas) -lm */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <matlunch.h>

static enum matlunch_status watch_ellipse(struct matlunch *learner, struct matlunch_error *error)
{
    double axis[3];
    struct matlunch_report report = {.fields[MATLUNCH_COMPONENTS] = axis};
    for (int t = 1; t <= 1000; t++) {
        double x[3] = {3 * cos(t), 4 * cos(t), sin(t)};
        struct matlunch_trial trial = {.kind = MATLUNCH_X, .values = x};
        enum matlunch_status status = matlunch_update(learner, &trial, &report, error);
        if (status != MATLUNCH_OK)
            return status;
        if (t % 250 == 0)
            printf("t %4d  regret %.3f  bound %.3f  axis (%.2f, %.2f, %.2f)\n", t,
                   report.totals.regret, report.totals.bound, axis[0], axis[1], axis[2]);
    }
    return MATLUNCH_OK;
}

int main(void)
{
    struct matlunch_config config = {.learner = "kt", .n = 3};
    struct matlunch *learner;
    struct matlunch_error error;
    enum matlunch_status status = matlunch_new(&config, &learner, &error);
    if (status == MATLUNCH_OK)
        status = watch_ellipse(learner, &error);
    matlunch_free(learner);
    if (status == MATLUNCH_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "embed: %s\n", error.message);
    return EXIT_FAILURE;
}
