/* Consecutive calls on one session, served by one job and stored by one write. */
#ifndef SESSION_BATCH_H
#define SESSION_BATCH_H

#include "daemon/session/table.h"

struct batch {
    struct session *session;
    struct calls calls;
    struct calls unserved; /* those that the job had no time for */
    bool is_quick;         /* it may run on the loop */
    bool needs_check;      /* if it changes nothing: another daemon may have */
    struct job job;

    size_t room;          /* as in its subject */
    size_t buffer_memory; /* held for scratch and records */
    size_t journal_capacity;
    bool is_rewritten;          /* some call had EFFECT_REWRITTEN */
    bool needs_snapshot;        /* it made a change that has no record */
    struct store_request write; /* what it changed */
    char state_before[sizeof(((struct row *)NULL)->state)];
    size_t journal_size; /* the session's, once that is written */
    uint64_t sent_at;    /* to the store, by uv_hrtime; 0 if it was not */
};

/* The session as the next call to be served will find it. */
struct subject batch_subject(const struct batch *batch);

static inline bool batch_has_changed(const struct batch *batch)
{
    return !version_equal(batch->write.row.version, batch->write.expected);
}

/* The job's `run`: serves the calls and prepares the write. */
void batch_serve(struct job *job);

/* Its calls must have gone elsewhere. */
void batch_free(struct batch *batch);

#endif
