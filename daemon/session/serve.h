/* What each op does to a session. Nothing here knows of queues, threads or storage. */
#ifndef SESSION_SERVE_H
#define SESSION_SERVE_H

#include "protocol/reply.h"

/* The session as a request finds it. */
struct subject {
    bool exists;
    uint64_t t;
    struct model *model; /* loaded if the session exists and the request needs it */
    size_t max_dimension;
};

/* `delete` works on a session that is too damaged to load. */
static inline bool needs_model(const struct request *request)
{
    return request->op != OP_DELETE && request->op != OP_IMPORT;
}

/* Upper bounds on what serving a request will take. */
struct cost {
    size_t reply;   /* bytes, until it has been sent */
    size_t scratch; /* bytes, while it is served */
    size_t record;  /* bytes of journal */
    double work;    /* in the units of matlunch_work_bound */
    bool creates;
    struct outline outline; /* of the session, if it creates one */
};

struct cost serve_cost(const struct request *request, const struct subject *subject);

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
