/* The ops that make, move and end a session: open, import, export and delete. */
#include "daemon/ops/op.h"
#include "protocol/snapshot.h"

#include <stdlib.h>

/* Takes a model that is ready to be the session's. */
static void install(struct serving *serving, struct model *model)
{
    model->revision = matlunch_totals_of(model->learner).t;
    model_set_instance(model, draw_bits());
    model_clear(serving->model);
    *serving->model = *model;
    serving->effect = EFFECT_REWRITTEN;
}

/* ---- open ---- */

static bool plan_new(struct serving *serving)
{
    const struct settings *settings = &serving->request->settings;
    struct outline *outline = &serving->cost.outline;
    outline->config = settings->config;
    outline->names_size = settings->features ? settings->features->text_size : 0;
    if (!settings->config.learner)
        return refuse(&serving->fault, FAULT_NOT_FOUND,
                      "there is no session %s; to create it, give learner and n",
                      serving->request->session);
    if (settings->config.n == 0)
        return refuse(&serving->fault, FAULT_BAD_REQUEST, "a new session needs n, or features");
    /* The learner may choose the space, and the space decides which limit on n applies. */
    enum matlunch_status status = matlunch_resolve(&outline->config, &serving->error);
    if ((status != MATLUNCH_INVALID && !plan_dimension(serving)) || !succeeded(serving, status))
        return false;
    /* The library cannot tell a default that was given from one that was not. */
    const char *setting = settings_difference(settings, &outline->config, settings->features);
    serving->cost.reshapes = true;
    return !setting ||
           refuse(&serving->fault, FAULT_BAD_REQUEST, "%s does not take this %s; leave it out",
                  outline->config.learner, setting);
}

/* An amended session also answers to the features that it began with. */
static bool plan_resumption(struct serving *serving)
{
    const struct settings *settings = &serving->request->settings;
    const struct model *model = serving->model;
    const struct matlunch_config *own = &serving->cost.outline.config;
    struct matlunch_config original = *own;
    original.n = model->original ? model->original->count : 0;
    const char *setting = settings_difference(settings, own, model->features);
    return !setting ||
           (model->original && !settings_difference(settings, &original, model->original)) ||
           refuse(&serving->fault, FAULT_CONFLICT,
                  "session %s exists (%s, n = %zu) and differs in %s; leave that out to resume "
                  "it, or choose another name",
                  serving->request->session, own->learner, own->n, setting);
}

static unsigned want_of_open(const struct serving *serving)
{
    return want_or(serving, serving->subject->exists
                                ? serving->model->want
                                : WANT(matlunch_default_field(&serving->cost.outline.config)));
}

static bool plan_open(struct serving *serving)
{
    if (!(serving->subject->exists ? plan_resumption : plan_new)(serving))
        return false;
    plan_description(serving);
    unsigned want = want_of_open(serving);
    return fields_exist(&serving->cost.outline.config, want, &serving->fault) &&
           plan_prediction(serving, want & ~fields_of_trial());
}

static bool predict(struct serving *serving, const struct model *model)
{
    return succeeded(serving, matlunch_predict(model->learner, &serving->report, &serving->error));
}

static bool create(struct serving *serving)
{
    const struct settings *settings = &serving->request->settings;
    struct matlunch_config config = serving->cost.outline.config;
    if (!settings_include(settings, "seed"))
        config.seed = draw_bits() >> 11; /* below 2^53, so that JavaScript and jq read it exactly */
    struct model model = {.want = want_of_open(serving), .standing = fields_standing(&config)};
    bool ok = succeeded(serving, matlunch_new(&config, &model.learner, &serving->error)) &&
              features_copy(settings->features, &model.features, &serving->fault) &&
              predict(serving, &model);
    if (ok)
        install(serving, &model);
    else
        model_clear(&model);
    return ok;
}

static bool serve_open(struct serving *serving)
{
    if (!(serving->subject->exists ? predict(serving, serving->model) : create(serving)))
        return false;
    put_opened(serving);
    return true;
}

const struct op_row OPEN_OP = {
    .syntax = {"open", MEMBER_SESSION, MEMBER_SETTINGS | MEMBER_WANT},
    .may_create = true,
    .plan = plan_open,
    .serve = serve_open,
};

/* ---- import ---- */

static bool plan_import(struct serving *serving)
{
    const struct request *request = serving->request;
    if (serving->subject->exists && !request->replace)
        return refuse(&serving->fault, FAULT_CONFLICT,
                      "session %s exists; import under another name, or add \"replace\":true",
                      request->session);
    /* The session that is replaced stays until the new one is whole. */
    if (serving->model->learner)
        serving->cost.scratch += outline_memory(&serving->cost.outline);
    if (!snapshot_peek(request->attachment.bytes, request->attachment.size, &serving->cost.outline,
                       &serving->fault))
        return false;
    plan_description(serving);
    return plan_dimension(serving);
}

static bool serve_import(struct serving *serving)
{
    const struct attachment *snapshot = &serving->request->attachment;
    struct model model = {0};
    if (!snapshot_decode(snapshot->bytes, snapshot->size, &model, &serving->fault))
        return false;
    install(serving, &model);
    put_opened(serving);
    return true;
}

const struct op_row IMPORT_OP = {
    .syntax = {"import", MEMBER_SESSION | MEMBER_SNAPSHOT, MEMBER_REPLACE},
    .effect = EFFECT_REWRITTEN,
    .may_create = true,
    .skips_model = true,
    .plan = plan_import,
    .serve = serve_import,
};

/* ---- export ---- */

static bool plan_export(struct serving *serving)
{
    serving->cost.reply += snapshot_bound(&serving->cost.outline);
    serving->cost.work += (double)serving->cost.outline.extra;
    return true;
}

static bool serve_export(struct serving *serving)
{
    struct reply *reply = serving->reply;
    reply->attachment = malloc(snapshot_encode(serving->model, FOR_EXPORT, NULL));
    if (!reply->attachment)
        return refuse_for_memory(&serving->fault);
    reply->attachment_size = snapshot_encode(serving->model, FOR_EXPORT, reply->attachment);
    object_put(&serving->object, "session", json_string(serving->request->session));
    object_put(&serving->object, "t", count_to_json(serving->subject->t));
    return true;
}

const struct op_row EXPORT_OP = {
    .syntax = {"export", .needs = MEMBER_SESSION},
    .plan = plan_export,
    .serve = serve_export,
};

/* ---- delete ---- */

static bool serve_delete(struct serving *serving)
{
    model_clear(serving->model);
    return true;
}

const struct op_row DELETE_OP = {
    .syntax = {"delete", .needs = MEMBER_SESSION},
    .effect = EFFECT_REWRITTEN,
    .skips_model = true,
    .serve = serve_delete,
};
