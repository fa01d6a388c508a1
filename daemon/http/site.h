/* What each request is answered with. */
#ifndef HTTP_SITE_H
#define HTTP_SITE_H

#include "daemon/http/views.h"
#include "daemon/http/visit.h"
#include "daemon/net/connection.h"

struct site {
    const struct connections *connections;
    const char *host; /* as --host gave it */
    double started;   /* seconds since 1970 */
    struct views views;
};

enum MHD_Result site_answer(struct site *site, struct visit *visit);

#endif
