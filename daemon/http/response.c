#include "daemon/http/response.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *value;
} CONFINEMENT[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

struct MHD_Response *response_with(struct MHD_Response *response, const char *name,
                                   const char *value)
{
    if (!response || MHD_add_response_header(response, name, value) == MHD_YES)
        return response;
    MHD_destroy_response(response);
    return NULL;
}

struct MHD_Response *response_new(const char *type, const char *body, size_t size,
                                  enum MHD_ResponseMemoryMode mode)
{
    struct MHD_Response *response =
        body ? MHD_create_response_from_buffer(size, (void *)body, mode) : NULL;
    if (!response && mode == MHD_RESPMEM_MUST_FREE)
        free((void *)body);
    for (size_t i = 0; i < sizeof CONFINEMENT / sizeof *CONFINEMENT; i++)
        response = response_with(response, CONFINEMENT[i].name, CONFINEMENT[i].value);
    return response_with(response, "Content-Type", type);
}

struct MHD_Response *response_of_text(const char *text)
{
    return response_new(PLAIN_TEXT, text, strlen(text), MHD_RESPMEM_PERSISTENT);
}

enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                        struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}
