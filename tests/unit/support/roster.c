#include "tests/unit/support/roster.h"

#include "tests/unit/support/check.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"

#include <math.h>
#include <stdlib.h>

static size_t visit_modes(const char *name, enum matlunch_space space, size_t n,
                          void (*visit)(const struct matlunch_config *config))
{
    static const struct matlunch_config modes[] = {
        {.center = MATLUNCH_DEFAULT},
        {.eta = 0.5},
        {.horizon = ROSTER_HORIZON},
        {.budget = 20, .center = MATLUNCH_OFF},
        {.half_life = 10},
        {.half_life = 30, .center = MATLUNCH_ON},
    };
    size_t visited = 0;
    for (size_t i = 0; i < LENGTH(modes); i++) {
        struct matlunch_config config = modes[i];
        config.learner = name;
        config.space = space;
        config.n = n;
        config.k = n > 2 ? 2 : 1;
        config.seed = 7 + i;
        if (matlunch_resolve(&config, NULL) == MATLUNCH_OK) {
            if (matlunch_comparator(&config))
                visit(&config);
            visited++;
        }
    }
    return visited;
}

void roster_visit(size_t n, void (*visit)(const struct matlunch_config *config))
{
    for (size_t i = 0; matlunch_learner_name(i); i++) {
        size_t visited = 0;
        for (int space = MATLUNCH_REAL; space <= MATLUNCH_CLASSICAL; space++) {
            visited += visit_modes(matlunch_learner_name(i), space, n, visit);
            visited += visit_modes(matlunch_learner_name(i), space, 2, visit);
        }
        assert_true(visited > 0);
    }
}

/* Short enough for losses in [0, 1], even when centred. */
static void draw_x(const struct matlunch_config *config, struct draw *draw, double *x)
{
    bool classical = config->space == MATLUNCH_CLASSICAL;
    size_t length = config->n * oracle_width(config->space);
    draw_unit(draw, length, x);
    for (size_t i = 0; i < length; i++)
        x[i] = (classical ? fabs(x[i]) : x[i]) / (double)(2 + i % 3);
}

struct matlunch_trial roster_trial(struct matlunch *learner, enum matlunch_trial_kind wanted,
                                   struct draw *draw, double *values)
{
    const struct matlunch_config *config = matlunch_config_of(learner);
    struct matlunch_trial trial = play_trial(learner, wanted, values);
    struct matlunch_report report = {0};
    if (wanted == MATLUNCH_OUTCOME)
        trial.outcome = draw_below(draw, config->n);
    else if (wanted != MATLUNCH_X)
        draw_hermitian(draw, config->space, config->n, 0, 1, values);
    if (wanted == MATLUNCH_X || matlunch_score(learner, &trial, &report, NULL) != MATLUNCH_OK) {
        trial.kind = MATLUNCH_X;
        draw_x(config, draw, values);
        assert_int_equal(matlunch_score(learner, &trial, &report, NULL), MATLUNCH_OK);
    }
    trial.has_label = !isnan(report.forecast);
    trial.label = draw_below(draw, 2) ? 1 : -1;
    return trial;
}

size_t roster_field_length(const struct matlunch_config *config, enum matlunch_field field)
{
    struct matlunch_shape shape;
    return matlunch_field_shape(config, field, &shape, NULL) == MATLUNCH_OK ? shape.doubles : 0;
}

struct matlunch_report roster_report(const struct matlunch_config *config, bool has_trial)
{
    struct matlunch_report report = {
        .record = doubles(matlunch_record_bound(config, MATLUNCH_LOSS) / sizeof(double) + 1),
    };
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (roster_field_length(config, field) &&
            (has_trial || !matlunch_field_info(field)->of_trial))
            report.fields[field] = doubles(roster_field_length(config, field));
    return report;
}

void roster_release(struct matlunch_report *report)
{
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        free(report->fields[field]);
    free(report->record);
}
