/* The public calls that only a blend answers. */
#include "lib/base/report.h"
#include "lib/base/trial.h"
#include "lib/blend/blend.h"
#include "lib/blend/saving.h"

#include <math.h>

static enum matlunch_status check_blend(const struct matlunch *learner, const char *call,
                                        struct matlunch_error *error)
{
    if (learner->type == &blend_type)
        return MATLUNCH_OK;
    return REFUSE(error, MATLUNCH_INVALID, "%s is for the learner blend, and this is %s", call,
                  learner->type->name);
}

/* ---- Trials whose outcome comes later ---- */

static enum matlunch_status begin_keyed(const struct matlunch *learner, const char *call,
                                        const char *key, struct matlunch_report *report,
                                        struct matlunch_error *error)
{
    enum matlunch_status status = check_blend(learner, call, error);
    if (!status)
        status = report_begin(learner, true, report, error);
    if (!status && !key_is_valid(key))
        return REFUSE(error, MATLUNCH_INVALID, "key must be a string of 1 to %d bytes",
                      MATLUNCH_KEY_LIMIT);
    return status;
}

/* The trial in the columns, as the present lineup would give it. */
static const double *recalled_row(const struct experts *experts)
{
    experts_gather(experts, experts->columns.given, experts->columns.spare);
    return experts->columns.spare;
}

static bool is_same_row(const double *x, const double *before, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (x[i] != before[i] && !(isnan(x[i]) && isnan(before[i])))
            return false;
    return true;
}

static enum matlunch_status forecast_again(struct matlunch *learner, const struct ticket *ticket,
                                           const double *x, struct matlunch_report *report,
                                           struct matlunch_error *error)
{
    const struct blend *blend = learner->state;
    if (!ticket)
        return REFUSE(error, MATLUNCH_CONFLICT,
                      "this key has already been observed; give a new trial a new key");
    round_recall(blend, &ticket->issue, ticket->x);
    if (!is_same_row(x, recalled_row(&blend->experts), learner->config.n))
        return REFUSE(error, MATLUNCH_CONFLICT,
                      "this key waits with another x; to forecast it afresh, first drop it by "
                      "observing a null y");
    round_report_trial(learner, &ticket->issue, NAN, report);
    round_report_weights(blend, report);
    return MATLUNCH_OK;
}

static enum matlunch_status forecast(struct matlunch *learner, const char *key, const double *x,
                                     struct matlunch_report *report, struct matlunch_error *error)
{
    struct blend *blend = learner->state;
    const struct key *known = keys_find(&blend->keys, key);
    if (known)
        return forecast_again(learner, known->ticket, x, report, error);
    if (blend->keys.waiting.count == MATLUNCH_WAITING_LIMIT)
        return REFUSE(error, MATLUNCH_TOO_LARGE,
                      "the limit is %d waiting keys; observe some, with a null y to drop them",
                      MATLUNCH_WAITING_LIMIT);

    struct issue issue;
    enum matlunch_status status = round_issue(learner, x, &issue, error);
    if (!status)
        status = round_wait(blend, key, &issue, x, learner->config.n, error);
    if (status)
        return status;
    round_report_trial(learner, &issue, NAN, report);
    blend_record(learner, (struct change){key, &issue, x, NULL}, report);
    round_report_weights(blend, report);
    return MATLUNCH_OK;
}

static enum matlunch_status observe(struct matlunch *learner, const char *key, double y,
                                    struct matlunch_report *report, struct matlunch_error *error)
{
    const struct blend *blend = learner->state;
    struct key *known = keys_find(&blend->keys, key);
    if (!known || !known->ticket)
        return REFUSE(error, MATLUNCH_NOT_FOUND, "%s",
                      known ? "this key has already been observed"
                            : "no forecast waits under this key");

    const struct ticket *ticket = known->ticket;
    round_recall(blend, &ticket->issue, ticket->x);
    struct matlunch_trial trial = {MATLUNCH_X, recalled_row(&blend->experts),
                                   .has_label = !isnan(y), .label = y};
    enum matlunch_status status = trial_check(learner, &trial, error);
    if (status)
        return status;
    round_report_trial(learner, &ticket->issue, y, report);
    round_resolve(learner, known, y);
    blend_record(learner, (struct change){key, NULL, NULL, &y}, report);
    round_report_weights(blend, report);
    return MATLUNCH_OK;
}

enum matlunch_status matlunch_forecast(struct matlunch *learner, const char *key, const double *x,
                                       struct matlunch_report *report, struct matlunch_error *error)
{
    enum matlunch_status status = begin_keyed(learner, "forecast", key, report, error);
    if (!status)
        status = trial_check(learner, &(struct matlunch_trial){MATLUNCH_X, .values = x}, error);
    if (!status)
        status = forecast(learner, key, x, report, error);
    return report_end(learner, status, report);
}

enum matlunch_status matlunch_observe(struct matlunch *learner, const char *key, double y,
                                      struct matlunch_report *report, struct matlunch_error *error)
{
    enum matlunch_status status = begin_keyed(learner, "observe", key, report, error);
    if (!status)
        status = observe(learner, key, y, report, error);
    return report_end(learner, status, report);
}

/* ---- The experts ---- */

enum matlunch_status matlunch_amend(struct matlunch *learner, const size_t *retired,
                                    size_t retired_count, size_t added,
                                    struct matlunch_error *error)
{
    enum matlunch_status status = check_blend(learner, "amend", error);
    if (status)
        return status;
    struct blend *blend = learner->state;
    status = experts_amend(&blend->experts, retired, retired_count, added, error);
    learner->config.n = lineup_size(&blend->experts, blend->experts.lineup);
    return status;
}

enum matlunch_status matlunch_blend_stats(struct matlunch *learner,
                                          struct matlunch_blend_stats *stats,
                                          struct matlunch_expert *experts,
                                          struct matlunch_error *error)
{
    enum matlunch_status status = check_blend(learner, "a list of experts", error);
    if (status)
        return status;
    const struct blend *blend = learner->state;
    *stats = (struct matlunch_blend_stats){blend->keys.waiting.count, blend->mean_loss.value};
    round_weigh(blend);
    for (size_t i = 0; i < blend->experts.count; i++) {
        const struct expert *expert = &blend->experts.list[i];
        if (expert->left == NOT_RETIRED)
            *experts++ = (struct matlunch_expert){blend->experts.columns.weights[i], expert->trials,
                                                  expert->loss.value, expert->blend_loss.value};
    }
    return MATLUNCH_OK;
}
