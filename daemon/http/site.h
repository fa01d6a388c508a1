/* What each request is answered with. */
#ifndef HTTP_SITE_H
#define HTTP_SITE_H

#include "daemon/http/views.h"
#include "daemon/net/connection.h"

struct site {
    const struct connections *connections;
    const char *host; /* as --host gave it */
    double started;   /* seconds since 1970 */
    struct views views;
};

struct visit {
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    bool may_wait;
    bool must_wait; /* set in place of an answer: ask again when a view has stopped pending */
};

/* Whether the method is GET or HEAD. */
bool visit_only_reads(const struct visit *visit);

enum MHD_Result site_answer(struct site *site, struct visit *visit);

#endif
