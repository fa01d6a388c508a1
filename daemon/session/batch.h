/* Consecutive calls on one session, served by one job and stored by one write. */
#ifndef SESSION_BATCH_H
#define SESSION_BATCH_H

#include "daemon/session/plan.h"
#include "daemon/session/table.h"

struct batch {
    struct session *session;
    struct calls calls;
    struct calls unserved; /* those that the job had no time for */
    bool is_quick;         /* it may run on the loop */
    bool needs_check;      /* if it changes nothing: another daemon may have */
    struct job job;

    size_t buffer_memory; /* held for scratch and records */
    size_t journal_capacity;
    struct errand write; /* what it changed */
    size_t journal_size; /* the session's, once that is written */
    uint64_t sent_at;    /* to the store, by uv_hrtime; 0 if it was not */
};

/* The session as the next call to be served will find it. */
struct subject batch_subject(const struct batch *batch);

/* The job's `run`: serves the calls and prepares the write. */
void batch_serve(struct job *job);

/* Its calls must have gone elsewhere. */
void batch_free(struct batch *batch);

#endif
