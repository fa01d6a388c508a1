#include "lib/blend/round.h"

#include "lib/blend/loss.h"
#include "lib/blend/spikes.h"
#include "lib/blend/zeros.h"

#include <string.h>

enum matlunch_status round_issue(const struct matlunch *learner, const double *x,
                                 struct issue *issue, struct matlunch_error *error)
{
    size_t absent = 0;
    while (absent < learner->config.n && isnan(x[absent]))
        absent++;
    if (absent == learner->config.n)
        return REFUSE(error, MATLUNCH_INVALID,
                      "every entry of x is null; at least one expert must forecast");

    const struct blend *blend = learner->state;
    const struct experts *experts = &blend->experts;
    experts_spread(experts, experts->lineup, x, experts->columns.given);
    *issue = (struct issue){.t = learner->ledger.t, .lineup = experts->lineup};
    issue->range = guard_range(&blend->guard, experts);
    guard_admit(experts, issue->range);
    issue->of_rules = rules_forecast(&blend->rules, experts);
    issue->guard_radius = issue->range.radius;
    issue->forecast = spikes_forecast(experts, issue->of_rules.mixed, &issue->range);
    guard_admit(experts, issue->range);
    issue->was_overruled = regret_overrule(&blend->regret, experts, &issue->forecast);
    return MATLUNCH_OK;
}

size_t round_recall(const struct blend *blend, const struct issue *issue, const void *x)
{
    experts_spread(&blend->experts, issue->lineup, x, blend->experts.columns.given);
    return guard_admit(&blend->experts, issue->range);
}

static double plain_mean(const struct experts *experts)
{
    const struct columns *columns = &experts->columns;
    for (size_t i = 0; i < experts->count; i++)
        columns->spare[i] = !isnan(columns->given[i]);
    return weighted_mean(columns->spare, columns->given, experts->count);
}

void round_learn(struct matlunch *learner, const struct issue *issue, double y)
{
    struct blend *blend = learner->state;
    struct experts *experts = &blend->experts;
    struct ledger *ledger = &learner->ledger;
    double quantile = learner->config.quantile;

    regret_charge(
        &blend->regret, experts,
        &(struct charge){issue->forecast, y, quantile, ledger->t - issue->t, issue->was_overruled});
    running_add(&blend->mean_loss, 1, blend_loss(quantile, plain_mean(experts) - y));
    spikes_learn(experts, issue->of_rules.mixed, y, quantile);
    guard_admit(experts, guarded_range(issue));
    if (guard_note_outcome(&blend->guard, experts, guarded_range(issue), y)) {
        rules_learn(&blend->rules, experts, &issue->of_rules, y, quantile);
        guard_note_experts(experts, issue->of_rules.mixed, y);
    }
    zeros_learn(experts, y, quantile);

    ledger->mass = (double)++ledger->t;
    running_add(&ledger->total_loss, 1, blend_loss(quantile, issue->forecast - y));
    ledger->best_loss = ledger->total_loss.value - regret_largest(experts);
    ledger->bound = regret_bound(&blend->regret);
}

enum matlunch_status round_wait(struct blend *blend, const char *text, const struct issue *issue,
                                const void *x, size_t n, struct matlunch_error *error)
{
    struct key *key = keys_add(&blend->keys, text, ticket_size(n));
    if (!key)
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    struct ticket *ticket = key->ticket;
    ticket->issue = *issue;
    memcpy(ticket->x, x, n * sizeof(double));
    experts_hold(&blend->experts, issue->lineup);
    return MATLUNCH_OK;
}

void round_resolve(struct matlunch *learner, struct key *key, double y)
{
    struct blend *blend = learner->state;
    struct issue issue = ((const struct ticket *)key->ticket)->issue;
    if (isnan(y)) {
        keys_remove(&blend->keys, key);
    } else {
        round_learn(learner, &issue, y);
        keys_mark_observed(&blend->keys, key);
    }
    experts_release(&blend->experts, issue.lineup);
}

void round_weigh(const struct blend *blend)
{
    const struct experts *experts = &blend->experts;
    for (size_t i = 0; i < experts->count; i++)
        experts->columns.admitted[i] = experts->list[i].left == NOT_RETIRED ? 0 : NAN;
    double forecast = rules_forecast(&blend->rules, experts).mixed;
    regret_overrule(&blend->regret, experts, &forecast);
}

void round_report_trial(const struct matlunch *learner, const struct issue *issue, double y,
                        struct matlunch_report *report)
{
    report->forecast = issue->forecast;
    report->loss = blend_loss(learner->config.quantile, issue->forecast - y);

    const struct experts *experts = &((const struct blend *)learner->state)->experts;
    double *ignored = report->fields[MATLUNCH_IGNORED];
    size_t count = 0, index = 0;
    for (size_t i = 0; ignored && i < experts->count; i++) {
        if (experts->list[i].left != NOT_RETIRED)
            continue;
        if (!isnan(experts->columns.given[i]) && isnan(experts->columns.admitted[i]))
            ignored[count++] = (double)index;
        index++;
    }
    while (count < index)
        ignored[count++] = NAN;
}

void round_report_weights(const struct blend *blend, struct matlunch_report *report)
{
    double *weights = report->fields[MATLUNCH_WEIGHTS];
    if (weights) {
        round_weigh(blend);
        experts_gather(&blend->experts, blend->experts.columns.weights, weights);
    }
}
