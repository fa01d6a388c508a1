#include "daemon/session/serve.h"

#include "daemon/session/settings.h"
#include "protocol/snapshot.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>

/* ---- Ops. Each returns false, having changed nothing, if it refuses. ---- */

/* One request being served, and what must be freed afterwards. */
struct serving {
    const struct request *request;
    const struct subject *subject;
    struct model *model;
    struct reply *reply;
    struct fault *fault;
    struct fields fields;
    struct matlunch_report report;
    double *converted;
};

static bool prepare_report(struct serving *serving)
{
    struct outline outline = model_outline(serving->model);
    return plan_reply(serving->request, &outline, serving->model->want, &serving->fields,
                      serving->fault) &&
           fields_allocate(&serving->fields, &serving->report, serving->fault);
}

static bool predict(struct serving *serving)
{
    struct matlunch_error error;
    return prepare_report(serving) &&
           library_agrees(matlunch_predict(serving->model->learner, &serving->report, &error),
                          &error, serving->fault);
}

static bool serve_predict(struct serving *serving)
{
    if (!predict(serving))
        return false;
    reply_report(serving->reply, serving->request, &serving->report, &serving->fields);
    return true;
}

static bool serve_trial(struct serving *serving)
{
    const struct request *request = serving->request;
    uint64_t t = serving->subject->t;
    if (request->t && request->t != t + 1)
        return refuse(serving->fault, FAULT_CONFLICT,
                      "t is %" PRIu64 ", but the next trial of session %s is number %" PRIu64,
                      request->t, request->session, t + 1);

    struct matlunch_trial trial;
    if (!trial_bind(&request->trial, &request->attachment, serving->model, request->session, &trial,
                    &serving->converted, serving->fault) ||
        !prepare_report(serving))
        return false;
    struct matlunch_error error;
    enum matlunch_status status = (request->op == OP_UPDATE ? matlunch_update : matlunch_score)(
        serving->model->learner, &trial, &serving->report, &error);
    if (!library_agrees(status, &error, serving->fault))
        return false;
    reply_report(serving->reply, request, &serving->report, &serving->fields);
    return true;
}

static bool answer_open(struct serving *serving, bool created)
{
    const struct request *request = serving->request;
    if (!fields_exist(matlunch_config_of(serving->model->learner), request->want, serving->fault) ||
        !predict(serving))
        return false;
    reply_opened(serving->reply, request, serving->model, created, &serving->fields);
    return true;
}

/* Below 2^53, so that JavaScript and jq read it exactly. */
static uint64_t draw_seed(void)
{
    uint64_t bits;
    randombytes_buf(&bits, sizeof bits);
    return bits >> 11;
}

static bool build_model(const struct request *request, struct matlunch_config *config,
                        struct model *model, struct fault *fault)
{
    const struct settings *settings = &request->settings;
    if (!settings->has_seed)
        config->seed = draw_seed();
    model->want = plan_default_want(request, config);
    struct matlunch_error error;
    return library_agrees(matlunch_new(config, &model->learner, &error), &error, fault) &&
           (!settings->features ||
            features_from_text(settings->features->text, settings->features->text_size,
                               &model->features, fault));
}

static bool serve_creation(struct serving *serving)
{
    const struct request *request = serving->request;
    struct outline outline;
    if (!settings_outline(request, serving->subject->max_dimension, &outline, serving->fault))
        return false;
    bool is_built = request->op == OP_IMPORT
                        ? snapshot_decode(request->attachment.bytes, request->attachment.size,
                                          serving->model, serving->fault)
                        : build_model(request, &outline.config, serving->model, serving->fault);
    if (is_built && answer_open(serving, true))
        return true;
    model_clear(serving->model);
    return false;
}

static bool serve_export(struct serving *serving)
{
    size_t size = snapshot_size(serving->model);
    void *snapshot = malloc(size);
    if (!snapshot)
        return refuse_for_memory(serving->fault);
    snapshot_encode(serving->model, snapshot);
    reply_export(serving->reply, serving->request, serving->subject->t, snapshot, size);
    return true;
}

static bool serve_existing(struct serving *serving)
{
    const struct request *request = serving->request;
    switch (request->op) {
    case OP_OPEN:
        return settings_agree(request, serving->model, serving->fault) &&
               answer_open(serving, false);
    case OP_UPDATE:
    case OP_SCORE:
        return serve_trial(serving);
    case OP_PREDICT:
        return serve_predict(serving);
    case OP_STATS:
        reply_stats(serving->reply, request, serving->model);
        return true;
    case OP_EXPORT:
        return serve_export(serving);
    case OP_DELETE:
        model_clear(serving->model);
        reply_ok(serving->reply, request);
        return true;
    default:
        return refuse(serving->fault, FAULT_CONFLICT,
                      "session %s exists; delete it first, or import under another name",
                      request->session);
    }
}

static bool serve_absent(struct serving *serving)
{
    const struct request *request = serving->request;
    if (request->op == OP_OPEN || request->op == OP_IMPORT)
        return serve_creation(serving);
    return refuse(serving->fault, FAULT_NOT_FOUND,
                  "there is no session %s; open creates one, and list shows those that exist",
                  request->session);
}

enum effect serve(const struct request *request, const struct subject *subject,
                  struct record *record, struct reply *reply)
{
    struct fault fault;
    struct serving serving = {
        .request = request,
        .subject = subject,
        .model = subject->model,
        .reply = reply,
        .fault = &fault,
        .report.record = record->bytes,
    };
    bool ok = subject->exists ? serve_existing(&serving) : serve_absent(&serving);
    free(serving.fields.buffer);
    free(serving.converted);
    record->size = serving.report.record_size;

    if (!ok) {
        fault.t = subject->t;
        reply_fault(reply, request, &fault);
        return EFFECT_NONE;
    }
    if (!subject->exists)
        return EFFECT_CREATED;
    if (request->op == OP_DELETE)
        return EFFECT_DELETED;
    return request->op == OP_UPDATE ? EFFECT_LEARNED : EFFECT_NONE;
}
