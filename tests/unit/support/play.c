#include "tests/unit/support/play.h"

#include "tests/unit/support/check.h"

#include <stdlib.h>
#include <string.h>

static void expect_ok(enum matlunch_status status, const struct matlunch_error *error)
{
    if (status != MATLUNCH_OK)
        fail_msg("refused: %s", error->message);
}

struct matlunch *play_new(struct matlunch_config config)
{
    struct matlunch *learner;
    struct matlunch_error error;
    expect_ok(matlunch_new(&config, &learner, &error), &error);
    return learner;
}

struct matlunch_trial play_trial(const struct matlunch *learner, enum matlunch_trial_kind kind,
                                 const double *values)
{
    bool is_complex = matlunch_config_of(learner)->space == MATLUNCH_COMPLEX;
    return (struct matlunch_trial){.kind = kind, .values = values, .is_complex = is_complex};
}

struct matlunch_report play(struct matlunch *learner, struct matlunch_trial trial)
{
    struct matlunch_report report = {0};
    struct matlunch_error error;
    expect_ok(matlunch_update(learner, &trial, &report, &error), &error);
    return report;
}

struct matlunch_report play_x(struct matlunch *learner, const double *x)
{
    return play(learner, play_trial(learner, MATLUNCH_X, x));
}

struct matlunch_report play_loss(struct matlunch *learner, const double *loss)
{
    return play(learner, play_trial(learner, MATLUNCH_LOSS, loss));
}

struct matlunch_report play_outcome(struct matlunch *learner, size_t outcome)
{
    return play(learner, (struct matlunch_trial){.kind = MATLUNCH_OUTCOME, .outcome = outcome});
}

struct matlunch_report play_labelled(struct matlunch *learner, const double *x, double y)
{
    struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, x);
    trial.has_label = true;
    trial.label = y;
    return play(learner, trial);
}

void play_read(struct matlunch *learner, enum matlunch_field field, double *values)
{
    struct matlunch_report report = {0};
    struct matlunch_error error;
    report.fields[field] = values;
    expect_ok(matlunch_predict(learner, &report, &error), &error);
}

char *play_save(struct matlunch *learner)
{
    char *state = (char *)doubles(matlunch_state_size(learner) / sizeof(double) + 1);
    matlunch_save(learner, state);
    return state;
}

struct matlunch *play_reload(struct matlunch *learner)
{
    char *state = play_save(learner);
    struct matlunch *copy;
    struct matlunch_error error;
    enum matlunch_status status = matlunch_load(state, matlunch_state_size(learner), &copy, &error);
    free(state);
    expect_ok(status, &error);
    return copy;
}

void play_refused(struct matlunch *learner, struct matlunch_trial trial,
                  enum matlunch_status status, const char *words)
{
    size_t size = matlunch_state_size(learner);
    char *before = play_save(learner);
    struct matlunch_report report = {0};
    struct matlunch_error error = {0};
    assert_int_equal(matlunch_update(learner, &trial, &report, &error), status);
    if (!strstr(error.message, words))
        fail_msg("\"%s\" does not say \"%s\"", error.message, words);
    char *after = play_save(learner);
    assert_int_equal(matlunch_state_size(learner), size);
    assert_memory_equal(before, after, size);
    free(before);
    free(after);
}
