/* A call is a request on its way to a reply. A pipeline is one client's calls, in order, and the
 * limits that keep that client from taking more than its share of memory. */
#ifndef SESSION_CALL_H
#define SESSION_CALL_H

#include "daemon/ops/table.h"
#include "daemon/runtime/runtime.h"
#include "daemon/session/chain.h"

enum {
    MAX_IN_FLIGHT = 1024
};

enum call_state {
    CALL_WAITING, /* in its pipeline only */
    CALL_QUEUED,  /* in a session's queue too, from which it can be withdrawn */
    CALL_TAKEN,   /* being served or stored */
    CALL_DONE,    /* its reply may be sent */
};

struct call {
    struct request request;
    const struct row_filter *filter; /* for a list of the daemon's own, or NULL */
    struct reply reply;
    enum call_state state;
    struct pipeline *pipeline;
    struct session *session; /* once it has been queued */
    uint64_t arrival;        /* its number among the calls queued on that session */
    size_t input_memory;
    size_t output_memory; /* reserved for the reply, and then its true size */
    uint64_t load_time;   /* nanoseconds spent loading its session for it */
    uint64_t serve_time;  /* nanoseconds spent serving it */
    bool has_effect;      /* serving it changed its session */
    bool is_retried;      /* it was once served beside a change that could not be stored */

    uint64_t chain;             /* by chain_of */
    bool follows_refusal;       /* as far as was known when its batch was gathered */
    const struct call *follows; /* the update before it, if that is in the same batch */

    struct call *earlier, *later; /* in the pipeline */
    TAILQ_ENTRY(call) link;
};

TAILQ_HEAD(calls, call);

struct pipeline {
    struct runtime *runtime;
    struct task *owner; /* posted whenever a call is done or withdrawn */
    struct call *first, *last;
    struct call *undispatched; /* where dispatching goes on; a throttle moves it to `first` */
    size_t count;
    size_t input_memory;
    size_t output_memory;
    size_t throttled_for; /* the size of a reply that did not fit, or 0 */
    struct chains chains;
    bool is_abandoned; /* its client has gone */
    bool is_internal;  /* the daemon's own, so left out of the counts of requests */
};

/* A call that will be appended to this pipeline, or NULL without memory. */
struct call *call_new(struct pipeline *pipeline);
void call_free(struct call *call);

/* Accounts for more input. False, with nothing changed, if the memory account cannot bear it. */
bool call_take_input(struct call *call, size_t bytes);

/* Whether its attachment could ever be received and served. */
bool call_admits_attachment(const struct call *call, struct fault *fault);

/* Sets the bytes held for its reply. The caller has made sure that they fit. */
void call_hold_output(struct call *call, size_t bytes);

/* Its reply is final. */
void call_finish(struct call *call);
void call_refuse(struct call *call, const struct fault *fault);
void call_refuse_for_memory(struct call *call);

void pipeline_append(struct pipeline *pipeline, struct call *call);

/* Frees the first call. */
void pipeline_pop(struct pipeline *pipeline);

/* Whether another request may be read. */
bool pipeline_has_room(const struct pipeline *pipeline);

/* Whether a reply of this size may be made now. The first call's may, so none waits for ever. */
bool pipeline_admits(const struct call *call, size_t reply_size);

/* Whether enough replies have been sent to lift the throttle. */
bool pipeline_has_drained(const struct pipeline *pipeline);

#endif
