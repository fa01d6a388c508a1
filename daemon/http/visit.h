/* One HTTP request. */
#ifndef HTTP_VISIT_H
#define HTTP_VISIT_H

#include "daemon/http/response.h"

#include <stdbool.h>
#include <string.h>

struct visit {
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    bool may_wait;
    bool must_wait; /* set in place of an answer: ask again when a view has stopped pending */
};

static inline bool visit_only_reads(const struct visit *visit)
{
    return strcmp(visit->method, MHD_HTTP_METHOD_GET) == 0 ||
           strcmp(visit->method, MHD_HTTP_METHOD_HEAD) == 0;
}

/* Answers with static text. */
static inline enum MHD_Result say(const struct visit *visit, unsigned status, const char *text)
{
    return respond(visit->connection, status, response_of_text(text));
}

#endif
