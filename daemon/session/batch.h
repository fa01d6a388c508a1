/* Consecutive calls on one session, served by one job and stored by one write. */
#ifndef SESSION_BATCH_H
#define SESSION_BATCH_H

#include "daemon/session/table.h"

/* The most work, in the units of matlunch_work_bound, for the loop: about half a millisecond. */
#define QUICK_WORK 4e6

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

/* Takes calls from the head of the session's queue and reserves what they need. If it takes none it
 * returns NULL: with a fault when the first call does not fit, else because the queue has changed.
 */
struct batch *batch_gather(struct session *session, struct fault *fault);

/* The job's `run`: serves the calls and prepares the write. */
void batch_serve(struct job *job);

/* Its calls must have gone elsewhere. */
void batch_free(struct batch *batch);

/* Makes room in the budget for a session of this size, or says why there is none. */
bool make_room_for_session(struct session *session, size_t memory, struct fault *fault);

#endif
