#include "daemon/session/memory_wait.h"

enum {
    RETRY_MILLISECONDS = 50
};

/* How long a session lets earlier waiters go first, and how long it waits before it is refused.
 * Both start again whenever the first waiter is served. */
static const uint64_t YIELD_NANOSECONDS = 1000000000;
static const uint64_t TIMEOUT_NANOSECONDS = 3000000000;

static bool has_earlier_waiter(const struct session *session)
{
    const struct session *first = TAILQ_FIRST(&session->table->waiting);
    return first && (!session->waiting_since || first->waiting_since < session->waiting_since);
}

static uint64_t time_without_progress(const struct session *session)
{
    uint64_t since = session->waiting_since, moved_at = session->table->waiter_served_at;
    return since ? uv_hrtime() - (since > moved_at ? since : moved_at) : 0;
}

static bool must_yield(const struct session *session)
{
    return session->table->store && has_earlier_waiter(session) &&
           time_without_progress(session) < YIELD_NANOSECONDS;
}

bool memory_wait_reserve(struct session *session, size_t memory, struct fault *fault)
{
    struct memory_account *account = &session->table->runtime->memory;
    if (memory > memory_limit(account, FOR_SESSIONS))
        return refuse_beyond_limit(fault, "session", memory, memory_limit(account, FOR_SESSIONS));
    if (memory > session->memory &&
        (must_yield(session) || !memory_make_room(account, FOR_SESSIONS, memory - session->memory)))
        return refuse_for_memory(fault);
    session_hold(session, memory);
    return true;
}

static void wake_all(uv_timer_t *timer)
{
    struct sessions *sessions = OWNER(timer, struct sessions, retry_timer);
    struct session *session;
    TAILQ_FOREACH (session, &sessions->waiting, link)
        session_wake(session);
}

static void start_waiting(struct session *session)
{
    struct sessions *sessions = session->table;
    struct session *later = session->waiting_since ? TAILQ_FIRST(&sessions->waiting) : NULL;
    while (later && later->waiting_since < session->waiting_since)
        later = TAILQ_NEXT(later, link);
    if (later)
        TAILQ_INSERT_BEFORE(later, session, link);
    else
        TAILQ_INSERT_TAIL(&sessions->waiting, session, link);
    if (!session->waiting_since)
        session->waiting_since = uv_hrtime();
    session_enter(session, SESSION_WAITING);
}

bool memory_wait_join(struct session *session)
{
    struct sessions *sessions = session->table;
    bool may_be_freed = sessions->store || memory_is_tight(&sessions->runtime->memory);
    if (!may_be_freed || time_without_progress(session) > TIMEOUT_NANOSECONDS)
        return false;

    if (sessions->store && has_earlier_waiter(session))
        session_unload(session);
    if (session->state != SESSION_WAITING)
        start_waiting(session);
    if (!uv_is_active((uv_handle_t *)&sessions->retry_timer))
        uv_timer_start(&sessions->retry_timer, wake_all, RETRY_MILLISECONDS, 0);
    return true;
}

void memory_wait_leave(struct session *session)
{
    struct sessions *sessions = session->table;
    if (session->state == SESSION_WAITING)
        session_enter(session, SESSION_READY);
    if (!TAILQ_EMPTY(&sessions->waiting))
        session_wake(TAILQ_FIRST(&sessions->waiting));
}

void memory_wait_end(struct session *session)
{
    if (session->waiting_since && !has_earlier_waiter(session) && session->state == SESSION_SERVING)
        session->table->waiter_served_at = uv_hrtime();
    memory_wait_leave(session);
    session->waiting_since = 0;
}
