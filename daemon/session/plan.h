/* What can be known of a request before it is served: what its reply holds, and what it costs. */
#ifndef SESSION_PLAN_H
#define SESSION_PLAN_H

#include "protocol/reply.h"

/* The most work, in the units of matlunch_work_bound, for the loop: about half a millisecond. */
#define QUICK_WORK 4e6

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

struct cost plan_cost(const struct request *request, const struct subject *subject);

/* The default `want` of the session that this request creates. */
unsigned plan_default_want(const struct request *request, const struct matlunch_config *config);

/* Lays out the reply's fields, given the session's default `want`. Nothing has been learned yet, so
 * a reply is refused by the longest that its numbers could be. */
bool plan_reply(const struct request *request, const struct outline *outline, unsigned usual,
                struct fields *fields, struct fault *fault);

#endif
