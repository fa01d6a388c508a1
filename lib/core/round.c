/* Playing: the one path that every trial of every learner takes. */
#include "lib/core/trial.h"
#include "lib/fields/distance.h"
#include "lib/fields/fields.h"
#include "lib/saving/record.h"

#include <math.h>

/* What follows from the ledger and the sum at each t: the bound, and the draw to be charged. */
static void face_next_trial(struct matlunch *learner, bool strayed)
{
    const struct rule *rule = learner->rule;
    bool bounded =
        rule->bound && !strayed && learner->config.half_life == 0 && !isnan(learner->ledger.bound);
    double bound = bounded ? rule->bound(learner) : NAN;
    learner->ledger.bound = isfinite(bound) ? bound : NAN;
    if (rule->issue)
        rule->issue(learner);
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
    if (!made)
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    if (made->rule->issue)
        status = made->rule->engine->prepare(made, false);
    if (status) {
        matlunch_free(made);
        return refusal_explain(error, status);
    }
    face_next_trial(made, false);
    *learner = made;
    return MATLUNCH_OK;
}

/* Entries within their limit can still make a squared error, or its gradient, overflow. */
static enum matlunch_status check_step(const struct matlunch *learner, const struct round *round,
                                       struct matlunch_error *error)
{
    if (!round->has_label) {
        bool finite = isfinite(learner->rule->game->labelled ? round->forecast : round->loss);
        return refusal_explain(error, finite ? MATLUNCH_OK : MATLUNCH_NUMERICAL);
    }
    double gradient = fabs(round->increment.scale) * term_peak(&learner->config, &round->increment);
    if (round->loss <= STEP_LIMIT && gradient <= STEP_LIMIT)
        return MATLUNCH_OK;
    return REFUSE(error, MATLUNCH_NUMERICAL,
                  "this trial's loss or gradient is past the limit of 1e220; rescale x and y");
}

/* All of a trial that comes before learning. */
static enum matlunch_status charge(struct matlunch *learner, const struct matlunch_trial *trial,
                                   struct round *round, struct matlunch_report *report,
                                   struct matlunch_error *error)
{
    const struct engine *engine = learner->rule->engine;
    *round = (struct round){.loss = NAN, .forecast = NAN};
    enum matlunch_status status = fields_check(learner, report, true, error);
    if (!status)
        status = trial_take(learner, trial, round, error);
    if (status)
        return status;

    round->increment = round->instance;
    round->needs_spectrum = fields_need_spectrum(learner, report);
    status = fields_reserve(learner, report);
    if (!status)
        status = engine->prepare(learner, round->needs_spectrum);
    if (status)
        return refusal_explain(error, status);

    status = engine->charge(learner, round, error);
    if (!status)
        status = check_step(learner, round, error);
    return status ? status : distance_report(learner, round->instance.values, report, error);
}

/* All that comes after the sum has changed. */
static void account(struct matlunch *learner, const struct round *round)
{
    struct ledger *ledger = &learner->ledger;
    learner->has_weights = false;
    side_advance(learner, &round->increment, round->label, learner->side);
    ledger->t++;
    ledger->mass = learner->keep * ledger->mass + 1;
    running_add(&ledger->total_loss, learner->keep, round->loss);
    running_add(&ledger->linear_loss, learner->keep, round->linear_loss);
    learner->rule->engine->settle(learner, round);
    face_next_trial(learner, round->strays);
    history_note(&learner->history, ledger);
}

static void fill_report(struct matlunch *learner, double loss, double forecast,
                        struct matlunch_report *report)
{
    report->totals = ledger_totals(&learner->ledger);
    report->loss = loss;
    report->forecast = forecast;
    report->record_size = 0;
    fields_write(learner, report);
}

enum matlunch_status matlunch_update(struct matlunch *learner, const struct matlunch_trial *trial,
                                     struct matlunch_report *report, struct matlunch_error *error)
{
    if (learner->rule->game->labelled && !trial->has_label)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s needs y to learn; use score for a forecast alone",
                      learner->config.learner);
    struct round round;
    enum matlunch_status status = charge(learner, trial, &round, report, error);
    if (status)
        return status;
    status = learner->rule->engine->add(learner, &round);
    if (status)
        return refusal_explain(error, status);

    distance_follow(learner, &round.increment);
    account(learner, &round);
    fill_report(learner, round.loss, round.forecast, report);
    bool anchored = fields_anchor(learner, report);
    if (report->record)
        report->record_size = record_write(learner, &round, anchored, report->record);
    return MATLUNCH_OK;
}

enum matlunch_status matlunch_score(struct matlunch *learner, const struct matlunch_trial *trial,
                                    struct matlunch_report *report, struct matlunch_error *error)
{
    struct round round;
    enum matlunch_status status = charge(learner, trial, &round, report, error);
    if (!status)
        fill_report(learner, round.loss, round.forecast, report);
    return status;
}

enum matlunch_status matlunch_predict(struct matlunch *learner, struct matlunch_report *report,
                                      struct matlunch_error *error)
{
    enum matlunch_status status = fields_check(learner, report, false, error);
    if (status)
        return status;
    status = fields_reserve(learner, report);
    if (!status && fields_need_spectrum(learner, report))
        status = learner->rule->engine->prepare(learner, true);
    if (!status)
        fill_report(learner, NAN, NAN, report);
    return refusal_explain(error, status);
}
