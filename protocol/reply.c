#include "protocol/reply.h"

#include <stdlib.h>
#include <string.h>

void reply_clear(struct reply *reply)
{
    free(reply->line);
    free(reply->attachment);
    free(reply->notice);
    *reply = (struct reply){0};
}

json_t *reply_begin(const struct request *request)
{
    json_t *object = json_object();
    object_put(&object, "ok", json_true());
    if (request->id)
        object_put(&object, "id", json_incref(request->id));
    return object;
}

void reply_finish(struct reply *reply, json_t *object)
{
    if (reply->attachment)
        object_put(&object, "attachment", count_to_json(reply->attachment_size));
    reply->line = object_to_text(object, 0);
    json_decref(object);
    if (reply->line) {
        reply->line_size = strlen(reply->line) + 1;
        reply->line[reply->line_size - 1] = '\n';
    }
}

void reply_ok(struct reply *reply, const struct request *request)
{
    reply_finish(reply, reply_begin(request));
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

void reply_fault(struct reply *reply, const struct request *request, const struct fault *fault)
{
    json_t *error = json_object(), *object = reply_begin(request);
    object_put(&error, "code", json_string(fault_name(fault->code)));
    object_put(&error, "message", message_to_json(fault));
    if (fault->code == FAULT_CONFLICT)
        object_put(&error, "t", count_to_json(fault->t));
    if (fault->row != MATLUNCH_NONE)
        object_put(&error, "row", count_to_json(fault->row));
    if (fault->fitting_rows > 0)
        object_put(&error, "rows", count_to_json(fault->fitting_rows));
    if (fault->feature != MATLUNCH_NONE)
        object_put(&error, "feature",
                   fault->feature_name ? json_string(fault->feature_name)
                                       : count_to_json(fault->feature));
    if (fault->instance)
        object_put(&error, "instance", json_string(fault->instance));
    object_put(&object, "ok", json_false());
    object_put(&object, "error", error);
    reply->fault = fault->code;
    reply_finish(reply, object);
}
