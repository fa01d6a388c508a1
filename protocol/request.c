#include "protocol/request.h"

#include "protocol/integer.h"
#include "protocol/limits.h"
#include "protocol/members.h"
#include "protocol/text.h"

#include <stdlib.h>
#include <string.h>

const char *op_name(enum op op)
{
    static const char *const names[OP_COUNT] = {
        [OP_UNKNOWN] = "unknown", [OP_PING] = "ping",       [OP_AUTH] = "auth",
        [OP_LIST] = "list",       [OP_OPEN] = "open",       [OP_UPDATE] = "update",
        [OP_SCORE] = "score",     [OP_PREDICT] = "predict", [OP_STATS] = "stats",
        [OP_DELETE] = "delete",   [OP_EXPORT] = "export",   [OP_IMPORT] = "import",
    };
    return names[op];
}

static bool decode_id(struct request *request, json_t *id, struct fault *fault)
{
    int64_t integer;
    if (!id)
        return true;
    if (integer_from_json(id, &integer))
        request->id = json_integer(integer);
    else if (json_is_string(id) && json_string_length(id) <= MAX_ID)
        request->id = json_incref(id);
    else
        return refuse(fault, FAULT_BAD_REQUEST,
                      "id must be an integer or a string of at most %d bytes", MAX_ID);
    return request->id || refuse_for_memory(fault);
}

static bool decode_attachment(struct request *request, const json_t *json, size_t line_size,
                              size_t max_attachment, struct fault *fault)
{
    int64_t size;
    if (!json)
        return true;
    if (!integer_from_json(json, &size) || size < 0)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "attachment must be the number of bytes that follow the line");
    if ((uint64_t)size > max_attachment)
        return refuse(fault, FAULT_TOO_LARGE, "an attachment is at most %zu bytes", max_attachment);
    if (line_size > MAX_LINE_WITH_ATTACHMENT)
        return refuse(fault, FAULT_TOO_LARGE, "a line with an attachment is at most %d bytes",
                      MAX_LINE_WITH_ATTACHMENT);
    request->attachment = (struct attachment){.is_present = true, .size = (size_t)size};
    return true;
}

static bool decode_op(struct request *request, const json_t *json, struct fault *fault)
{
    const char *name = json_string_value(json);
    for (enum op op = OP_PING; name && op < OP_COUNT; op++)
        if (strcmp(name, op_name(op)) == 0) {
            request->op = op;
            return true;
        }
    if (name)
        refuse(fault, FAULT_BAD_REQUEST, "unknown op \"%.64s\"; the choices are ", name);
    else
        refuse(fault, FAULT_BAD_REQUEST, "a request needs op, a string; the choices are ");
    for (enum op op = OP_PING; op < OP_COUNT; op++)
        fault_list(fault, op_name(op));
    return false;
}

static bool check_trial_members(const struct request *request, struct fault *fault)
{
    const char *member = matlunch_trial_name(request->trial.trial.kind);
    if (request->trial.form == TRIAL_ABSENT)
        return refuse(fault, FAULT_BAD_REQUEST, "%s needs a trial: x, outcome, loss or matrix",
                      op_name(request->op));
    if (trial_is_binary(&request->trial) && !request->attachment.is_present)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "%s is binary, so the request needs attachment, its size in bytes", member);
    if (!trial_is_binary(&request->trial) && request->attachment.is_present)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "the request has an attachment, but %s is not {\"binary\":TYPE}", member);
    return true;
}

/* Features stand in for n. */
static bool settle_dimension(struct settings *settings, struct fault *fault)
{
    if (!settings->features)
        return true;
    if (settings->config.n && settings->config.n != settings->features->count)
        return refuse(fault, FAULT_BAD_REQUEST, "n is %zu, but features has %zu names",
                      settings->config.n, settings->features->count);
    settings->config.n = settings->features->count;
    return true;
}

static bool check_members_together(struct request *request, struct fault *fault)
{
    if (request->op >= OP_OPEN && !request->session)
        return refuse(fault, FAULT_BAD_REQUEST, "%s needs session, the name of a session",
                      op_name(request->op));
    switch (request->op) {
    case OP_OPEN:
        return settle_dimension(&request->settings, fault);
    case OP_UPDATE:
    case OP_SCORE:
        return check_trial_members(request, fault);
    case OP_IMPORT:
        return request->attachment.is_present ||
               refuse(fault, FAULT_BAD_REQUEST, "import needs a snapshot as its attachment");
    default:
        return true;
    }
}

static bool decode_object(struct request *request, json_t *object, size_t line_size,
                          size_t max_attachment, struct fault *fault)
{
    bool id_is_good = decode_id(request, json_object_get(object, "id"), fault);
    request->lost_framing = !decode_attachment(request, json_object_get(object, "attachment"),
                                               line_size, max_attachment, fault);
    if (!id_is_good || request->lost_framing ||
        !decode_op(request, json_object_get(object, "op"), fault))
        return false;

    const char *name;
    json_t *value;
    json_object_foreach (object, name, value)
        if (!member_decode(request, name, value, fault))
            return false;
    return check_members_together(request, fault);
}

bool request_decode(struct request *request, const struct line *line, size_t max_attachment,
                    struct fault *fault)
{
    json_t *object = object_from_text(line->text, line->size, fault);
    if (!object) {
        request->lost_framing = line_names_attachment(line);
        return false;
    }
    request->limit = MAX_PAGE;
    bool ok = decode_object(request, object, line->size, max_attachment, fault);
    json_decref(object);
    return ok;
}

void request_clear(struct request *request)
{
    json_decref(request->id);
    free(request->session);
    free(request->attachment.bytes);
    features_free(request->settings.features);
    trial_clear(&request->trial);
    free(request->token);
    free(request->after);
    *request = (struct request){.op = request->op};
}

size_t request_memory(const struct request *request)
{
    const struct features *features = request->settings.features;
    return MAX_ID + MAX_NAME + trial_memory(&request->trial) +
           (features ? features_memory(features->count, features->text_size) : 0);
}
