#include "lib/blend/saving.h"

#include "lib/blend/loss.h"
#include "lib/blend/spikes.h"
#include "lib/blend/zeros.h"

#include <string.h>

/* All that does not grow with the experts or the keys. */
struct summary {
    uint64_t lineup;
    double retired_regret;
    struct running mean_loss;
    struct guard guard;
    struct rules rules;
    struct regret regret;
};

_Static_assert(sizeof(struct summary) == 424 && sizeof(struct expert) == 160 &&
                   sizeof(struct ticket) == 104,
               "these are stored as they are");

size_t blend_state_bound(size_t n)
{
    return 4 * SECTION_OVERHEAD + sizeof(struct summary) + n * sizeof(struct expert);
}

size_t blend_record_bound(size_t n)
{
    return 3 * SECTION_OVERHEAD + MATLUNCH_KEY_LIMIT + 1 + ticket_size(n);
}

static void save_keys(struct writer *writer, const char *name, const struct key_queue *queue)
{
    writer_begin(writer, name, queue->bytes);
    if (!writer->bytes) { /* so that the size of the state costs O(1) */
        writer->size += queue->bytes;
        return;
    }
    for (const struct key *key = TAILQ_FIRST(&queue->list); key; key = TAILQ_NEXT(key, link)) {
        writer_append(writer, key->text, strlen(key->text) + 1);
        if (key->ticket)
            writer_append(writer, key->ticket, key->ticket_size);
    }
}

void blend_save(const struct matlunch *learner, struct writer *writer)
{
    const struct blend *blend = learner->state;
    const struct experts *experts = &blend->experts;
    struct summary summary = {experts->lineup,  experts->retired_regret,
                              blend->mean_loss, blend->guard,
                              blend->rules,     blend->regret};
    writer_put(writer, "blend", &summary, sizeof summary);
    writer_put(writer, "experts", experts->list, experts->count * sizeof *experts->list);
    save_keys(writer, "waiting", &blend->keys.waiting);
    save_keys(writer, "observed", &blend->keys.observed);
}

/* ---- Reading ---- */

/* Moves past `size` bytes of a section and returns them, or NULL if it has fewer left. */
static const char *take(struct section *rest, size_t size)
{
    if (size > rest->size)
        return NULL;
    rest->bytes += size;
    rest->size -= size;
    return rest->bytes - size;
}

/* The same for the text of a key. */
static const char *take_key(struct section *rest)
{
    const char *text = take(rest, strnlen(rest->bytes, rest->size) + 1);
    return key_is_valid(text) ? text : NULL;
}

static bool is_forecast(double value)
{
    return fabs(value) <= INPUT_LIMIT;
}

/* Checks an issue and its row, and leaves the trial in the columns. */
static bool recall_if_sound(const struct matlunch *learner, const struct issue *issue,
                            const void *x)
{
    const struct blend *blend = learner->state;
    bool is_sound = issue->t <= learner->ledger.t && issue->lineup <= blend->experts.lineup &&
                    issue->was_overruled <= 1 && is_forecast(issue->forecast) &&
                    is_forecast(issue->of_rules.mixed) && is_forecast(issue->range.center) &&
                    round_recall(blend, issue, x) > 0 &&
                    guard_admit(&blend->experts, guarded_range(issue)) > 0 &&
                    guard_admit(&blend->experts, issue->range) > 0;
    for (size_t k = 0; k < RULE_COUNT; k++)
        is_sound = is_sound && is_forecast(issue->of_rules.of_rule[k]);
    for (size_t i = 0; is_sound && i < blend->experts.count; i++)
        is_sound = !(fabs(blend->experts.columns.given[i]) > INPUT_LIMIT);
    return is_sound;
}

static bool may_wait(const struct keys *keys, const char *text)
{
    return text && !keys_find(keys, text) && keys->waiting.count < MATLUNCH_WAITING_LIMIT;
}

static enum matlunch_status load_waiting(struct matlunch *learner, struct section rest,
                                         struct matlunch_error *error)
{
    struct blend *blend = learner->state;
    while (rest.size) {
        const char *text = take_key(&rest), *stored = take(&rest, sizeof(struct issue));
        if (!stored || !may_wait(&blend->keys, text))
            return refuse_state(error, "a waiting key is impossible");
        struct issue issue;
        memcpy(&issue, stored, sizeof issue);
        size_t n = lineup_size(&blend->experts, issue.lineup);
        const char *x = take(&rest, n * sizeof(double));
        if (!x || !recall_if_sound(learner, &issue, x))
            return refuse_state(error, "a waiting forecast is impossible");
        enum matlunch_status status = round_wait(blend, text, &issue, x, n, error);
        if (status)
            return status;
    }
    return MATLUNCH_OK;
}

static enum matlunch_status load_observed(struct keys *keys, struct section rest,
                                          struct matlunch_error *error)
{
    while (rest.size) {
        const char *text = take_key(&rest);
        if (!text || keys_find(keys, text) || keys->observed.count == MATLUNCH_OBSERVED_MEMORY)
            return refuse_state(error, "an observed key is impossible");
        if (!keys_add(keys, text, 0))
            return refusal_explain(error, MATLUNCH_NO_MEMORY);
    }
    return MATLUNCH_OK;
}

static bool is_sound(const struct matlunch *learner)
{
    const struct blend *blend = learner->state;
    const struct experts *experts = &blend->experts;
    const struct ledger *ledger = &learner->ledger;
    return experts_are_sound(experts, learner->config.n) &&
           guard_is_sound(&blend->guard, experts, ledger->t) && spikes_are_sound(experts) &&
           zeros_are_sound(experts) && rules_are_sound(&blend->rules, experts, ledger->t) &&
           regret_is_sound(&blend->regret, experts, ledger->t) &&
           loss_total_is_sound(blend->mean_loss) && loss_total_is_sound(ledger->total_loss);
}

enum matlunch_status blend_load(struct matlunch *learner, struct sections *saved,
                                struct matlunch_error *error)
{
    struct blend *blend = learner->state;
    struct experts *experts = &blend->experts;
    const struct section *fixed = sections_take(saved, "blend");
    const struct section *list = sections_take(saved, "experts");
    const struct section *waiting = sections_take(saved, "waiting");
    const struct section *observed = sections_take(saved, "observed");
    size_t n = learner->config.n, count = list ? list->size / sizeof(struct expert) : 0;
    if (!fixed || !list || !waiting || !observed || fixed->size != sizeof(struct summary) ||
        list->size % sizeof(struct expert) || count < n || count - n > RETIRED_LIMIT)
        return refuse_state(error, "its length does not fit its contents");

    if (!experts_open(experts, count))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    struct summary summary;
    memcpy(&summary, fixed->bytes, sizeof summary);
    memcpy(experts->list, list->bytes, list->size);
    experts->lineup = summary.lineup;
    experts->retired_regret = summary.retired_regret;
    blend->mean_loss = summary.mean_loss;
    blend->guard = summary.guard;
    blend->rules = summary.rules;
    blend->regret = summary.regret;
    if (!is_sound(learner))
        return refuse_state(error, "its experts' totals are impossible");

    /* Reading the keys counts them again, which must bring back the stored counts. */
    for (size_t i = 0; i < count; i++)
        experts->list[i].waiting = 0;
    enum matlunch_status status = load_waiting(learner, *waiting, error);
    if (!status && memcmp(experts->list, list->bytes, list->size) != 0)
        return refuse_state(error, "its experts do not match its waiting keys");
    return status ? status : load_observed(&blend->keys, *observed, error);
}

/* ---- Records ---- */

void blend_record(const struct matlunch *learner, struct change change,
                  struct matlunch_report *report)
{
    if (!report->record)
        return;
    struct writer writer = record_begin(learner, report->record);
    if (change.key)
        writer_put(&writer, "key", change.key, strlen(change.key) + 1);
    if (change.issue) {
        writer_put(&writer, "issue", change.issue, sizeof *change.issue);
        writer_put(&writer, "x", change.x, learner->config.n * sizeof(double));
    }
    if (change.y)
        writer_put(&writer, "y", change.y, sizeof *change.y);
    report->record_size = writer.size;
}

/* Points `change` into the record, or at the room given. False unless it is one of the three kinds.
 */
static bool read_change(struct sections *record, size_t n, struct issue *issue, double *y,
                        struct change *change)
{
    const struct section *key = sections_take(record, "key"), *x = sections_take(record, "x");
    *change = (struct change){
        .issue = sections_take(record, "issue") ? issue : NULL,
        .x = x && x->size == n * sizeof(double) ? x->bytes : NULL,
        .y = sections_take(record, "y") ? y : NULL,
    };
    if (key) {
        struct section rest = *key;
        change->key = take_key(&rest);
        if (!change->key || rest.size)
            return false;
    }
    return sections_copy(record, "issue", issue, sizeof *issue) &&
           sections_copy(record, "y", y, sizeof *y) && (change->issue ? change->x != NULL : !x) &&
           !!change->key + !!change->issue + !!change->y == 2;
}

/* Whether `next` is the ledger after that outcome of that forecast, or after none if y is NaN. */
static bool follows(const struct matlunch *learner, const struct ledger *next, double forecast,
                    double y)
{
    struct running total = learner->ledger.total_loss;
    if (!isnan(y))
        running_add(&total, 1, blend_loss(learner->config.quantile, forecast - y));
    return next->t == learner->ledger.t + !isnan(y) && !(fabs(y) > INPUT_LIMIT) &&
           next->total_loss.value == total.value;
}

enum matlunch_status blend_replay(struct matlunch *learner, struct sections *record,
                                  const struct ledger *next, struct matlunch_error *error)
{
    struct blend *blend = learner->state;
    struct issue issue;
    double y = NAN;
    struct change change;
    bool is_read = read_change(record, learner->config.n, &issue, &y, &change);
    enum matlunch_status status = sections_refuse_unknown(record, error);
    if (status || !is_read)
        return status ? status : refuse_record(learner, error);

    if (!change.issue) {
        struct key *key = keys_find(&blend->keys, change.key);
        const struct ticket *ticket = key ? key->ticket : NULL;
        if (!ticket || !follows(learner, next, ticket->issue.forecast, y))
            return refuse_record(learner, error);
        round_recall(blend, &ticket->issue, ticket->x);
        round_resolve(learner, key, y);
        return MATLUNCH_OK;
    }
    if (issue.t != learner->ledger.t || issue.lineup != blend->experts.lineup ||
        !recall_if_sound(learner, &issue, change.x) || !follows(learner, next, issue.forecast, y) ||
        (change.key ? !may_wait(&blend->keys, change.key) : isnan(y)))
        return refuse_record(learner, error);
    if (change.key)
        return round_wait(blend, change.key, &issue, change.x, learner->config.n, error);
    round_learn(learner, &issue, y);
    return MATLUNCH_OK;
}
