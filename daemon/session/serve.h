/* What each op does to a session. Nothing here knows of queues, threads or storage. */
#ifndef SESSION_SERVE_H
#define SESSION_SERVE_H

#include "daemon/session/plan.h"

enum effect {
    EFFECT_NONE,
    EFFECT_LEARNED,
    EFFECT_CREATED,
    EFFECT_DELETED,
};

struct record {
    void *bytes; /* where an update should write its record, or NULL */
    size_t size;
};

/* Fills the reply, with a fault if need be. The request is left as it was, so it can be served
 * again. */
enum effect serve(const struct request *request, const struct subject *subject,
                  struct record *record, struct reply *reply);

#endif
