#include "daemon/http/site.h"

#include "daemon/http/api.h"
#include "daemon/http/assets.h"
#include "daemon/http/exposition.h"
#include "daemon/http/guard.h"

#include <stdio.h>
#include <string.h>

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

/* ---- Admission ---- */

static enum MHD_Result refuse_method(const struct visit *visit)
{
    struct MHD_Response *response = response_of_text("this port only reads; use GET or HEAD\n");
    return respond(visit->connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                   response_with(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD"));
}

/* A browser prompts at every Basic challenge, so the page's own polls get one that it ignores. */
static enum MHD_Result ask_for_token(const struct visit *visit)
{
    bool is_poll =
        MHD_lookup_connection_value(visit->connection, MHD_HEADER_KIND, "X-Requested-With");
    const char *challenge = is_poll ? "Bearer realm=\"matlunch\"" : "Basic realm=\"matlunch\"";
    struct MHD_Response *response = response_of_text(
        "send the daemon's token as a Bearer token, or as the password for any user name\n");
    return respond(visit->connection, MHD_HTTP_UNAUTHORIZED,
                   response_with(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, challenge));
}

static enum MHD_Result refuse_user(const struct visit *visit, const struct fault *fault)
{
    char text[sizeof fault->message + 32];
    snprintf(text, sizeof text, "%s: %s\n", fault_name(fault->code), fault->message);
    return respond(visit->connection, MHD_HTTP_FORBIDDEN,
                   response_new(PLAIN_TEXT, text, strlen(text), MHD_RESPMEM_MUST_COPY));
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
    struct fault fault;
    if (!token->is_required &&
        !guard_knows_user(visit->connection, &site->connections->policy.users, &fault))
        return refuse_user(visit, &fault);

    if (strncmp(visit->path, "/api/", strlen("/api/")) == 0)
        return api_answer(&site->views, site->connections, visit);
    return answer_asset(visit);
}
