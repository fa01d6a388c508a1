#include "lib/api/learner.h"

#include "lib/api/types.h"
#include "lib/base/report.h"
#include "lib/base/trial.h"

#include <stdlib.h>
#include <string.h>

struct matlunch *learner_allocate(const struct matlunch_config *config)
{
    size_t scale_size = config->scale ? config->n * sizeof(double) : 0;
    struct matlunch *learner = calloc(1, sizeof *learner + scale_size);
    if (!learner)
        return NULL;
    learner->type = type_named(config->learner);
    learner->config = *config;
    if (config->scale)
        learner->config.scale = memcpy(learner->scale, (const void *)config->scale, scale_size);
    learner->traits = learner->type->family->traits(learner->type, config);
    return learner;
}

enum matlunch_status matlunch_new(const struct matlunch_config *config, struct matlunch **learner,
                                  struct matlunch_error *error)
{
    *learner = NULL;
    struct matlunch_config resolved = *config;
    enum matlunch_status status = matlunch_resolve(&resolved, error);
    if (status)
        return status;
    struct matlunch *made = learner_allocate(&resolved);
    status = made ? made->type->family->open(made, NULL, error)
                  : refusal_explain(error, MATLUNCH_NO_MEMORY);
    if (status)
        matlunch_free(made);
    else
        *learner = made;
    return status;
}

void matlunch_free(struct matlunch *learner)
{
    if (learner)
        learner->type->family->close(learner);
    free(learner);
}

const struct matlunch_config *matlunch_config_of(const struct matlunch *learner)
{
    return &learner->config;
}

struct matlunch_totals matlunch_totals_of(const struct matlunch *learner)
{
    return ledger_totals(&learner->ledger);
}

size_t matlunch_history(const struct matlunch *learner, struct matlunch_point *points)
{
    return history_points(&learner->history, &learner->ledger, points);
}

static enum matlunch_status play(struct matlunch *learner, bool learns,
                                 const struct matlunch_trial *trial, struct matlunch_report *report,
                                 struct matlunch_error *error)
{
    const struct family *family = learner->type->family;
    enum matlunch_status status = report_begin(learner, true, report, error);
    if (!status)
        status = trial_check(learner, trial, error);
    if (!status)
        status = (learns ? family->update : family->score)(learner, trial, report, error);
    if (status && error && !trial->rows)
        error->row = MATLUNCH_NONE;
    return report_end(learner, status, report);
}

enum matlunch_status matlunch_update(struct matlunch *learner, const struct matlunch_trial *trial,
                                     struct matlunch_report *report, struct matlunch_error *error)
{
    if (learner->traits.takes_labels && !trial->has_label)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s needs y to learn; use score for a forecast alone",
                      learner->config.learner);
    return play(learner, true, trial, report, error);
}

enum matlunch_status matlunch_score(struct matlunch *learner, const struct matlunch_trial *trial,
                                    struct matlunch_report *report, struct matlunch_error *error)
{
    return play(learner, false, trial, report, error);
}

enum matlunch_status matlunch_predict(struct matlunch *learner, struct matlunch_report *report,
                                      struct matlunch_error *error)
{
    enum matlunch_status status = report_begin(learner, false, report, error);
    if (!status)
        status = learner->type->family->predict(learner, report, error);
    return report_end(learner, status, report);
}
