#include "protocol/reply.h"

#include "protocol/limits.h"
#include "protocol/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Objects. One that runs out of memory becomes NULL, and later steps pass that along. ---- */

static void discard(json_t **json)
{
    json_decref(*json);
    *json = NULL;
}

static void put(json_t **object, const char *name, json_t *value)
{
    if (json_object_set_new_nocheck(*object, name, value) != 0)
        discard(object);
}

static void push(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0)
        discard(array);
}

static json_t *count_to_json(uint64_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *begin(const struct request *request, bool ok)
{
    json_t *object = json_object();
    put(&object, "ok", json_boolean(ok));
    if (request->id)
        put(&object, "id", json_incref(request->id));
    return object;
}

/* Consumes the object. */
static void finish(struct reply *reply, json_t *object)
{
    if (reply->attachment)
        put(&object, "attachment", count_to_json(reply->attachment_size));
    reply->line = object_to_text(object, 0);
    json_decref(object);
    if (reply->line) {
        reply->line_size = strlen(reply->line) + 1;
        reply->line[reply->line_size - 1] = '\n';
    }
}

/* ---- Parts of replies ---- */

static void put_totals(json_t **object, const struct matlunch_totals *totals)
{
    put(object, "total_loss", number_to_json(totals->total_loss));
    put(object, "best_loss", number_to_json(totals->best_loss));
    put(object, "regret", number_to_json(totals->regret));
    put(object, "bound", number_to_json(totals->bound));
}

static void put_fields(json_t **object, struct fields *fields, struct reply *reply)
{
    if (!fields_to_json(fields, *object))
        discard(object);
    if (fields->binary && fields->array_doubles > 0) {
        reply->attachment = fields->buffer;
        reply->attachment_size = fields->array_doubles * sizeof(double);
        fields->buffer = NULL;
    }
}

static json_t *want_to_json(unsigned want)
{
    json_t *names = json_array();
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (want & WANT(field))
            push(&names, json_string(matlunch_field_name(field)));
    return names;
}

static json_t *config_to_json(const struct model *model)
{
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    json_t *object = json_object();
    put(&object, "learner", json_string(config->learner));
    put(&object, "space", json_string(space_name(config->space)));
    put(&object, "n", count_to_json(config->n));
    put(&object, "k", count_to_json(config->k));
    put(&object, "seed", count_to_json(config->seed));
    if (config->eta > 0)
        put(&object, "eta", json_real(config->eta));
    if (config->horizon > 0)
        put(&object, "horizon", count_to_json(config->horizon));
    if (config->budget > 0)
        put(&object, "budget", json_real(config->budget));
    if (config->half_life > 0)
        put(&object, "half_life", json_real(config->half_life));
    if (config->center != MATLUNCH_DEFAULT)
        put(&object, "center", json_boolean(config->center == MATLUNCH_ON));
    put(&object, "want", want_to_json(model->want));
    if (model->features)
        put(&object, "features", features_to_json(model->features));
    return object;
}

static json_t *takes_to_json(const struct matlunch_config *config)
{
    json_t *members = json_array();
    for (enum matlunch_trial_kind kind = MATLUNCH_X; kind <= MATLUNCH_MATRIX; kind++)
        if (matlunch_takes(config, kind))
            push(&members, json_string(matlunch_trial_name(kind)));
    if (matlunch_takes_labels(config))
        push(&members, json_string("y"));
    return members;
}

static void put_model(json_t **object, const struct model *model)
{
    struct matlunch_totals totals = matlunch_totals_of(model->learner);
    put(object, "t", count_to_json(totals.t));
    put(object, "config", config_to_json(model));
    put(object, "takes", takes_to_json(matlunch_config_of(model->learner)));
    put_totals(object, &totals);
}

static json_t *history_to_json(const struct matlunch *learner)
{
    struct matlunch_point points[MATLUNCH_HISTORY_LIMIT];
    size_t count = matlunch_history(learner, points);
    json_t *t = json_array(), *regret = json_array(), *bound = json_array();
    for (size_t i = 0; i < count; i++) {
        push(&t, count_to_json(points[i].t));
        push(&regret, number_to_json(points[i].regret));
        push(&bound, number_to_json(points[i].bound));
    }
    return json_pack("{s:o, s:o, s:o}", "t", t, "regret", regret, "bound", bound);
}

/* A message may quote bytes that are not UTF-8, or cut a character short. */
static json_t *message_to_json(const struct fault *fault)
{
    json_t *message = json_string(fault->message);
    if (message)
        return message;
    struct fault ascii = *fault;
    for (char *byte = ascii.message; *byte; byte++)
        if (*byte & 0x80)
            *byte = '?';
    return json_string(ascii.message);
}

/* ---- Replies ---- */

void reply_clear(struct reply *reply)
{
    free(reply->line);
    free(reply->attachment);
    *reply = (struct reply){0};
}

void reply_fault(struct reply *reply, const struct request *request, const struct fault *fault)
{
    json_t *error = json_object(), *object = begin(request, false);
    put(&error, "code", json_string(fault_name(fault->code)));
    put(&error, "message", message_to_json(fault));
    if (fault->code == FAULT_CONFLICT)
        put(&error, "t", count_to_json(fault->t));
    put(&object, "error", error);
    reply->fault = fault->code;
    finish(reply, object);
}

void reply_ok(struct reply *reply, const struct request *request)
{
    finish(reply, begin(request, true));
}

void reply_ping(struct reply *reply, const struct request *request)
{
    json_t *object = begin(request, true);
    put(&object, "version", json_string(MATLUNCH_VERSION));
    put(&object, "protocol", json_integer(PROTOCOL_VERSION));
    finish(reply, object);
}

void reply_report(struct reply *reply, const struct request *request,
                  const struct matlunch_report *report, struct fields *fields)
{
    json_t *object = begin(request, true);
    put(&object, "t", count_to_json(report->totals.t));
    if (!isnan(report->forecast))
        put(&object, "forecast", number_to_json(report->forecast));
    if (!isnan(report->loss))
        put(&object, "loss", number_to_json(report->loss));
    put_totals(&object, &report->totals);
    put_fields(&object, fields, reply);
    finish(reply, object);
}

void reply_opened(struct reply *reply, const struct request *request, const struct model *model,
                  bool created, struct fields *fields)
{
    json_t *object = begin(request, true);
    put(&object, "session", json_string(request->session));
    put(&object, "created", json_boolean(created));
    put_model(&object, model);
    put_fields(&object, fields, reply);
    finish(reply, object);
}

void reply_stats(struct reply *reply, const struct request *request, const struct model *model)
{
    struct outline outline = model_outline(model);
    json_t *object = begin(request, true);
    put(&object, "session", json_string(request->session));
    struct model nameless = {.learner = model->learner, .want = model->want};
    put_model(&object, request->omits_features ? &nameless : model);
    put(&object, "comparator", json_string(matlunch_comparator(&outline.config)));
    put(&object, "memory", count_to_json(outline_memory(&outline)));
    put(&object, "history", history_to_json(model->learner));
    finish(reply, object);
}

void reply_export(struct reply *reply, const struct request *request, uint64_t t, void *snapshot,
                  size_t size)
{
    json_t *object = begin(request, true);
    put(&object, "session", json_string(request->session));
    put(&object, "t", count_to_json(t));
    reply->attachment = snapshot;
    reply->attachment_size = size;
    finish(reply, object);
}

void reply_list(struct reply *reply, const struct request *request, const struct listed *entries,
                size_t count)
{
    json_t *object = begin(request, true), *sessions = json_array();
    for (size_t i = 0; i < count && i < request->limit; i++)
        push(&sessions, json_pack("{s:s, s:s, s:I, s:I}", "session", entries[i].session, "learner",
                                  entries[i].learner, "n", (json_int_t)entries[i].n, "t",
                                  (json_int_t)entries[i].t));
    put(&object, "sessions", sessions);
    put(&object, "next",
        count > request->limit ? json_string(entries[request->limit - 1].session) : json_null());
    finish(reply, object);
}
