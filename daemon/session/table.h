/* The sessions that are in memory: finding them, queueing calls on them, and evicting them. */
#ifndef SESSION_TABLE_H
#define SESSION_TABLE_H

#include "daemon/session/call.h"
#include "daemon/store/store.h"

/* A name that is in use, whether or not a session of that name exists. */
struct session {
    const char *name; /* first, so that a pointer to a name can stand for a session in a search */
    struct sessions *table;
    struct task task;
    struct calls queue;

    bool is_known;       /* `row` has been looked up */
    struct row row;      /* as of the last batch served, which may not be stored yet */
    size_t journal_size; /* likewise */
    struct model model;  /* empty until a call needs it */
    size_t memory;       /* held in the budget */

    uint64_t arrivals;       /* calls queued so far */
    uint64_t arrivals_known; /* those that came before `row` was last looked up */
    unsigned losses;         /* swaps lost in a row */
    uint64_t turn_ends;      /* loop time, or 0 if no turn was booked since the last loss */

    uint64_t committed_at; /* by uv_hrtime, for its last write */
    uint64_t commit_time;  /* nanoseconds that it took */

    bool is_busy;          /* a load or a job owns the model */
    struct batch *served;  /* waiting for the store to finish the one before */
    struct batch *saving;  /* with the store */
    struct batch *unsaved; /* came back unsaved, so the model is ahead of the store */

    bool is_idle;              /* it has nothing to do */
    bool is_starved;           /* it is in the line for memory */
    uint64_t starved_since;    /* by uv_hrtime, or 0 */
    TAILQ_ENTRY(session) link; /* among the idle or the starved */
};

struct sessions {
    struct runtime *runtime;
    struct store *store; /* NULL when nothing is stored; then nothing is evicted either */
    size_t max_dimension;
    void *tree; /* for tsearch */
    size_t count;
    size_t active_count;           /* those that are not idle */
    TAILQ_HEAD(, session) idle;    /* least recently used first */
    TAILQ_HEAD(, session) starved; /* eldest first */
    uv_timer_t starved_timer;
    uint64_t line_moved_at; /* when the eldest of them was last served, by uv_hrtime */
    uint64_t quiet_until;   /* loop time before which no more failed loads are logged */
};

void sessions_init(struct sessions *sessions, struct runtime *runtime, struct store *store,
                   size_t max_dimension);
void sessions_clear(struct sessions *sessions);

/* The entry for this name, made if need be with `advance` as its task. NULL without memory. */
struct session *sessions_get(struct sessions *sessions, const char *name,
                             void (*advance)(struct task *task));

/* Visits every entry in byte order of name. */
void sessions_visit(const struct sessions *sessions,
                    void (*visit)(const struct session *session, void *context), void *context);

static inline bool session_exists(const struct session *session)
{
    return session->row.version.generation != 0;
}

/* Whether the session was looked up after this call came. If so its reply needs no check, and a
 * read gets through however fast another daemon writes. */
static inline bool session_is_fresh_for(const struct session *session, const struct call *call)
{
    return call->arrival <= session->arrivals_known;
}

/* Marks it active and posts its task. */
void session_wake(struct session *session);

/* It has nothing to do: keeps it until its memory is needed, or frees it if it holds nothing. */
void session_rest(struct session *session);

/* What a loaded session costs the budget: its model, and snapshots on their way to the store. */
size_t session_footprint(const struct sessions *sessions, const struct outline *outline);
void session_hold(struct session *session, size_t memory);

/* Frees its model, and the memory held for it. */
void session_unload(struct session *session);

void session_enqueue(struct session *session, struct call *call);

/* Puts served or unserved calls back at the head of the queue, without their replies. */
void session_requeue(struct session *session, struct calls *calls);

/* Takes a pipeline's calls, from this one on, out of the queues that they wait in. */
void calls_withdraw(struct call *from);

#endif
