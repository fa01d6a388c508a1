#include "daemon/session/plan.h"

#include "daemon/session/settings.h"
#include "protocol/limits.h"
#include "protocol/snapshot.h"

/* ---- What a reply holds ---- */

unsigned plan_default_want(const struct request *request, const struct matlunch_config *config)
{
    return request->has_want ? request->want : WANT(matlunch_default_field(config));
}

/* The fields for this reply, given the session's default. */
static bool choose_want(const struct request *request, unsigned usual, unsigned *want,
                        struct fault *fault)
{
    switch (request->op) {
    case OP_UPDATE:
        *want = request->has_want ? request->want : usual;
        return true;
    case OP_OPEN:
        *want = (request->has_want ? request->want : usual) & ~WANT_OF_TRIAL;
        return true;
    case OP_PREDICT:
        *want = request->has_want ? request->want : usual & ~WANT_OF_TRIAL;
        return !(*want & WANT_OF_TRIAL) ||
               refuse(fault, FAULT_BAD_REQUEST,
                      "distance and contributions describe a trial; want them of score or update");
    default:
        *want = request->want;
        return true;
    }
}

static size_t line_bound(const struct request *request, const struct outline *outline,
                         const struct fields *fields)
{
    bool has_config = request->op == OP_OPEN || request->op == OP_IMPORT || request->op == OP_STATS;
    size_t names = has_config && outline->names_size && !request->omits_features
                       ? features_json_bound(outline->config.n, outline->names_size)
                       : 0;
    size_t history = request->op == OP_STATS ? HISTORY_TEXT_BOUND : 0;
    return REPLY_TEXT_BOUND + names + history + fields_text_bound(fields);
}

bool plan_reply(const struct request *request, const struct outline *outline, unsigned usual,
                struct fields *fields, struct fault *fault)
{
    unsigned want;
    if (!choose_want(request, usual, &want, fault) ||
        !fields_plan(fields, &outline->config, want, request->binary, fault))
        return false;
    return line_bound(request, outline, fields) <= MAX_LINE ||
           refuse(fault, FAULT_TOO_LARGE,
                  "the reply could pass %d MiB as text; add \"binary\":true, or want less",
                  MAX_LINE >> 20);
}

/* ---- Costs ---- */

enum {
    WORK_PER_REQUEST = 40000,
    WORK_PER_TEXT_BYTE = 80,
    SCRATCH_PER_TEXT_BYTE = 4, /* jansson's tree, and its buffer as it doubles */
};

static void add_reply_cost(struct cost *cost, const struct request *request, unsigned usual)
{
    struct fields fields;
    struct fault unused;
    if (!plan_reply(request, &cost->outline, usual, &fields, &unused))
        return;
    size_t text = line_bound(request, &cost->outline, &fields);
    size_t snapshot = request->op == OP_EXPORT ? snapshot_bound(&cost->outline) : 0;
    cost->reply = text + fields.doubles * sizeof(double) + snapshot;
    cost->scratch = text * SCRATCH_PER_TEXT_BYTE;
    cost->work += (double)(text - REPLY_TEXT_BOUND) * WORK_PER_TEXT_BYTE;
}

struct cost plan_cost(const struct request *request, const struct subject *subject)
{
    struct cost cost = {.reply = REPLY_TEXT_BOUND, .work = WORK_PER_REQUEST};
    struct fault unused;
    if (subject->model->learner) {
        cost.outline = model_outline(subject->model);
        add_reply_cost(&cost, request, subject->model->want);
    } else if (!subject->exists && (request->op == OP_OPEN || request->op == OP_IMPORT) &&
               settings_outline(request, subject->max_dimension, &cost.outline, &unused)) {
        cost.creates = true;
        add_reply_cost(&cost, request, plan_default_want(request, &cost.outline.config));
    } else {
        return cost;
    }
    cost.work += matlunch_work_bound(&cost.outline.config) + (double)request->attachment.size;
    if (request->trial.form == TRIAL_F32)
        cost.scratch += 2 * request->attachment.size;
    if (request->op == OP_UPDATE)
        cost.record = matlunch_record_bound(&cost.outline.config, request->trial.trial.kind);
    return cost;
}
