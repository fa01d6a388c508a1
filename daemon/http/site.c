#include "daemon/http/site.h"

#include "daemon/http/assets.h"
#include "daemon/http/exposition.h"
#include "daemon/http/guard.h"

#include <string.h>

static enum MHD_Result say(const struct visit *visit, unsigned status, const char *text)
{
    return respond(visit->connection, status, response_of_text(text));
}

/* ---- Health, metrics and files ---- */

static enum MHD_Result answer_health(const struct site *site, const struct visit *visit)
{
    const struct store *store = site->connections->sessions->store;
    if (site->connections->is_stopping || (store && !store_is_healthy(store)))
        return say(visit, MHD_HTTP_SERVICE_UNAVAILABLE, "unavailable\n");
    return say(visit, MHD_HTTP_OK, "ok\n");
}

static enum MHD_Result answer_metrics(const struct site *site, const struct visit *visit)
{
    size_t size = 0;
    char *text = exposition_write(site->connections, site->started, &size);
    return respond(visit->connection, MHD_HTTP_OK,
                   response_new(EXPOSITION_TYPE, text, size, MHD_RESPMEM_MUST_FREE));
}

static enum MHD_Result answer_asset(const struct visit *visit)
{
    const struct asset *asset = asset_at(visit->path);
    if (!asset)
        return say(visit, MHD_HTTP_NOT_FOUND, "no such page; try /, /metrics or /healthz\n");
    return respond(
        visit->connection, MHD_HTTP_OK,
        response_new(asset->type, asset->text, strlen(asset->text), MHD_RESPMEM_PERSISTENT));
}

/* ---- Views ---- */

static const struct route {
    const char *path;
    enum op op;
    const char *parameter;
} ROUTES[] = {
    {"/api/list", OP_LIST, "after"},
    {"/api/stats", OP_STATS, "session"},
    {"/api/picture", OP_EXPORT, "session"},
};

/* NULL if the parameter is not a name. A list may go without one. */
static const char *name_in(const struct visit *visit, const struct route *route)
{
    const char *name = NULL;
    size_t size = 0;
    MHD_lookup_connection_value_n(visit->connection, MHD_GET_ARGUMENT_KIND, route->parameter,
                                  strlen(route->parameter), &name, &size);
    if (size == 0 && route->op == OP_LIST)
        return "";
    json_t *json = json_stringn(name, size);
    bool is_valid = name_is_valid(json);
    json_decref(json);
    return is_valid ? name : NULL;
}

static enum MHD_Result answer_view(struct site *site, struct visit *visit,
                                   const struct route *route)
{
    if (guard_sees_foreign_page(visit->connection))
        return say(visit, MHD_HTTP_FORBIDDEN, "only the dashboard's own page may ask for this\n");
    const char *name = name_in(visit, route);
    if (!name)
        return say(visit, MHD_HTTP_BAD_REQUEST,
                   "a session's name is 1 to 128 bytes of UTF-8 without control characters\n");
    if (site->connections->is_stopping)
        return say(visit, MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is stopping\n");

    const struct view *view = views_get(&site->views, route->op, name);
    if (view && view->response)
        return MHD_queue_response(visit->connection, view->status, view->response);
    visit->must_wait = view && view->is_pending && visit->may_wait;
    if (visit->must_wait)
        return MHD_YES;
    return say(visit, MHD_HTTP_SERVICE_UNAVAILABLE, "too much is being watched; try again\n");
}

/* ---- Admission ---- */

bool visit_only_reads(const struct visit *visit)
{
    return strcmp(visit->method, MHD_HTTP_METHOD_GET) == 0 ||
           strcmp(visit->method, MHD_HTTP_METHOD_HEAD) == 0;
}

static enum MHD_Result refuse_method(const struct visit *visit)
{
    struct MHD_Response *response = response_of_text("this port only reads; use GET or HEAD\n");
    return respond(visit->connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                   response_with(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD"));
}

static enum MHD_Result ask_for_token(const struct visit *visit)
{
    struct MHD_Response *response = response_of_text(
        "send the daemon's token as a Bearer token, or as the password for any user name\n");
    return respond(
        visit->connection, MHD_HTTP_UNAUTHORIZED,
        response_with(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"matlunch\""));
}

enum MHD_Result site_answer(struct site *site, struct visit *visit)
{
    const struct token *token = &site->connections->policy.token;
    if (!visit_only_reads(visit))
        return refuse_method(visit);
    /* A page that rebinds its name to this address has no token, so with one any name is safe. */
    if (!token->is_required && !guard_knows_host(visit->connection, site->host))
        return say(visit, MHD_HTTP_FORBIDDEN,
                   "without --token-file, Host must be localhost, an address or the --host\n");
    if (strcmp(visit->path, "/healthz") == 0)
        return answer_health(site, visit);
    if (!guard_finds_token(visit->connection, token))
        return ask_for_token(visit);

    if (strcmp(visit->path, "/metrics") == 0)
        return answer_metrics(site, visit);
    for (size_t i = 0; i < sizeof ROUTES / sizeof *ROUTES; i++)
        if (strcmp(visit->path, ROUTES[i].path) == 0)
            return answer_view(site, visit, &ROUTES[i]);
    return answer_asset(visit);
}
