#include "daemon/http/api.h"

#include "daemon/http/guard.h"
#include "protocol/text.h"

#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>

#define JSON "application/json"

/* ---- Views ---- */

/* An absent parameter is empty. False if it is there and is no valid name. */
static bool read_parameter(const struct visit *visit, const char *key,
                           char value[static MAX_NAME + 1])
{
    const char *text = NULL;
    size_t size = 0;
    MHD_lookup_connection_value_n(visit->connection, MHD_GET_ARGUMENT_KIND, key, strlen(key), &text,
                                  &size);
    if (size == 0)
        return true;
    json_t *json = json_stringn(text, size);
    bool is_valid = name_is_valid(json);
    json_decref(json);
    if (is_valid)
        memcpy(value, text, size);
    return is_valid;
}

static bool read_query(const struct visit *visit, enum op op, struct view_query *query)
{
    if (op == OP_LIST)
        return read_parameter(visit, "after", query->after) &&
               read_parameter(visit, "search", query->search) &&
               read_parameter(visit, "state", query->state);
    return read_parameter(visit, "session", query->session) && *query->session &&
           read_parameter(visit, "instance", query->instance);
}

static unsigned status_for(enum fault_code code)
{
    switch (code) {
    case FAULT_NONE:
        return MHD_HTTP_OK;
    case FAULT_BAD_REQUEST:
        return MHD_HTTP_BAD_REQUEST;
    case FAULT_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case FAULT_CONFLICT:
        return MHD_HTTP_CONFLICT;
    default:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
}

static enum MHD_Result send_view(const struct visit *visit, const struct view *view)
{
    char age[24], rest[24];
    snprintf(age, sizeof age, "%" PRIu64, (uv_hrtime() - view->read_at) / 1000000000);
    snprintf(rest, sizeof rest, "%.3f", (double)view->rest / 1e9);
    struct MHD_Response *response =
        response_new(JSON, view->text, view->size, MHD_RESPMEM_MUST_COPY);
    response = response_with(response_with(response, MHD_HTTP_HEADER_AGE, age), "Rest", rest);
    return respond(visit->connection, status_for(view->code), response);
}

static enum MHD_Result answer_view(struct views *views, struct visit *visit, enum op op)
{
    struct view_query query = {0};
    if (!read_query(visit, op, &query))
        return say(visit, MHD_HTTP_BAD_REQUEST,
                   "a session's name is 1 to 128 bytes of UTF-8 without control characters\n");
    const struct view *view = views_get(views, op, &query);
    if (view && view->text)
        return send_view(visit, view);
    visit->must_wait = view && view->is_pending && visit->may_wait;
    if (visit->must_wait)
        return MHD_YES;
    return say(visit, MHD_HTTP_SERVICE_UNAVAILABLE, "too much is being watched; try again\n");
}

/* ---- The rest ---- */

/* What the daemon lacks is empty, and a path that is not UTF-8 is null. */
static enum MHD_Result answer_doors(const struct connections *connections,
                                    const struct visit *visit)
{
    const struct address *address = &connections->tcp_address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(&address->any, sizeof *address, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    json_t *doors = json_pack("{s:s, s:s, s:o?, s:b}", "host", host, "port", port, "socket",
                              json_string(connections->socket_path), "needs_token",
                              connections->policy.token.is_required);
    char *text = object_to_text(doors, 0);
    json_decref(doors);
    return respond(visit->connection, MHD_HTTP_OK,
                   response_new(JSON, text, text ? strlen(text) : 0, MHD_RESPMEM_MUST_FREE));
}

static const struct {
    const char *path;
    enum op op;
} VIEWS[] = {{"/api/list", OP_LIST}, {"/api/stats", OP_STATS}, {"/api/picture", OP_EXPORT}};

enum MHD_Result api_answer(struct views *views, const struct connections *connections,
                           struct visit *visit)
{
    if (guard_sees_foreign_page(visit->connection))
        return say(visit, MHD_HTTP_FORBIDDEN, "only the dashboard's own page may ask for this\n");
    if (connections->is_stopping)
        return say(visit, MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is stopping\n");
    if (strcmp(visit->path, "/api/doors") == 0)
        return answer_doors(connections, visit);
    for (size_t i = 0; i < sizeof VIEWS / sizeof *VIEWS; i++)
        if (strcmp(visit->path, VIEWS[i].path) == 0)
            return answer_view(views, visit, VIEWS[i].op);
    return say(visit, MHD_HTTP_NOT_FOUND, "no such view\n");
}
