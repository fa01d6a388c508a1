/* The sessions that are in memory: finding them, queueing calls on them, and evicting them. */
#ifndef SESSION_TABLE_H
#define SESSION_TABLE_H

#include "daemon/session/call.h"
#include "daemon/session/state_counts.h"

/* The model belongs to the loop, except while a load or a batch's job has it. */
enum session_state {
    SESSION_IDLE,        /* it has nothing to do, and may be evicted */
    SESSION_READY,       /* its task will look at its queue */
    SESSION_WAITING,     /* it waits for memory */
    SESSION_LOADING,     /* its lease, its row or its model is on the way */
    SESSION_SERVING,     /* a batch is being served */
    SESSION_SAVING,      /* a batch is with the store */
    SESSION_OVERLAPPING, /* one is with the store, and the next is being served */
    SESSION_BLOCKED,     /* one is with the store, and the next is served and held */
    SESSION_DISCARDING,  /* one failed to be stored and is held; the next will be discarded */
};

/* A name that is in use, whether or not a session of that name exists. */
struct session {
    const char *name; /* first, so that a pointer to a name can stand for a session in a search */
    struct sessions *table;
    struct task task;
    struct calls queue;
    enum session_state state; /* changed only by session_enter */
    struct batch *held;       /* while blocked or discarding */

    struct row row;      /* as of the last batch served, which may not be stored yet */
    size_t journal_size; /* likewise */
    struct model model;  /* empty until a call needs it */
    size_t memory;       /* held in the memory account */

    uint64_t arrivals;       /* calls queued so far */
    uint64_t arrivals_known; /* those that came before `row` was looked up; 0 until it is */
    unsigned losses;         /* swaps lost in a row */
    uint64_t lease_ends;     /* loop time, or 0 if no lease was booked since the last loss */

    uint64_t committed_at; /* by uv_hrtime, for its last write */
    uint64_t commit_time;  /* nanoseconds that it took */

    uint64_t waiting_since;    /* by uv_hrtime, or 0 */
    TAILQ_ENTRY(session) link; /* among the idle or the waiting */
};

struct sessions {
    struct runtime *runtime;
    struct store *store; /* NULL when nothing is stored; then nothing is evicted either */
    size_t max_dimension;
    void *tree; /* for tsearch */
    size_t count;
    size_t active_count;           /* those that are not idle */
    TAILQ_HEAD(, session) idle;    /* least recently used first */
    TAILQ_HEAD(, session) waiting; /* for memory, earliest first */
    struct state_counts states;
    /* If set, it is told once a session has been made, deleted or rewritten. */
    void (*on_rewritten)(void *observer, const char *name);
    void *observer;
    uv_timer_t retry_timer;
    uint64_t waiter_served_at; /* when the first of `waiting` was last served, by uv_hrtime */
    uint64_t quiet_until;      /* loop time before which no more failed loads are logged */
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

static inline bool session_is_known(const struct session *session)
{
    return session->arrivals_known > 0;
}

static inline bool session_exists(const struct session *session)
{
    return session->row.version.generation != 0;
}

/* Whether the row was looked up after this call came. If so, a read need not be checked against
 * the store again, so another daemon's stream of writes cannot starve it. */
static inline bool session_is_fresh_for(const struct session *session, const struct call *call)
{
    return call->arrival <= session->arrivals_known;
}

/* Aborts if the state cannot follow the present one. */
void session_enter(struct session *session, enum session_state state);

/* Marks it active and posts its task. */
void session_wake(struct session *session);

/* It has nothing to do: keeps it until its memory is needed, or frees it if it holds nothing. */
void session_rest(struct session *session);

/* What a loaded session costs the memory account: its model, and snapshots on their way to the
 * store. */
size_t session_footprint(const struct sessions *sessions, const struct outline *outline);
size_t session_growth(const struct sessions *sessions, size_t bytes /* more in its model */);
void session_hold(struct session *session, size_t memory);

/* Holds what its model needs now, or nothing if it has none. */
void session_hold_model(struct session *session);

/* Frees its model, and the memory held for it. */
void session_unload(struct session *session);

void session_enqueue(struct session *session, struct call *call);

#endif
