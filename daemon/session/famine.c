#include "daemon/session/famine.h"

enum {
    RETRY_MILLISECONDS = 50
};

/* Both run only while the line stands still. */
static const uint64_t DEFERENCE_NANOSECONDS = 1000000000;
static const uint64_t PATIENCE_NANOSECONDS = 3000000000;

static bool has_elder(const struct session *session)
{
    const struct session *eldest = TAILQ_FIRST(&session->table->starved);
    return eldest && (!session->starved_since || eldest->starved_since < session->starved_since);
}

static uint64_t time_in_vain(const struct session *session)
{
    uint64_t since = session->starved_since, moved_at = session->table->line_moved_at;
    return since ? uv_hrtime() - (since > moved_at ? since : moved_at) : 0;
}

static bool must_defer(const struct session *session)
{
    return session->table->store && has_elder(session) &&
           time_in_vain(session) < DEFERENCE_NANOSECONDS;
}

bool famine_make_room(struct session *session, size_t memory, struct fault *fault)
{
    struct budget *budget = &session->table->runtime->budget;
    if (memory > budget_limit(budget, FOR_SESSIONS))
        return refuse_beyond_limit(fault, "session", memory, budget_limit(budget, FOR_SESSIONS));
    if (memory > session->memory &&
        (must_defer(session) || !budget_make_room(budget, FOR_SESSIONS, memory - session->memory)))
        return refuse_for_memory(fault);
    session_hold(session, memory);
    return true;
}

static void wake_all(uv_timer_t *timer)
{
    struct sessions *sessions = OWNER(timer, struct sessions, starved_timer);
    struct session *session;
    TAILQ_FOREACH (session, &sessions->starved, link)
        session_wake(session);
}

static void join_line(struct session *session)
{
    struct sessions *sessions = session->table;
    struct session *junior = session->starved_since ? TAILQ_FIRST(&sessions->starved) : NULL;
    while (junior && junior->starved_since < session->starved_since)
        junior = TAILQ_NEXT(junior, link);
    if (junior)
        TAILQ_INSERT_BEFORE(junior, session, link);
    else
        TAILQ_INSERT_TAIL(&sessions->starved, session, link);
    if (!session->starved_since)
        session->starved_since = uv_hrtime();
    session->is_starved = true;
}

bool famine_wait(struct session *session)
{
    struct sessions *sessions = session->table;
    bool may_be_freed = sessions->store || budget_is_tight(&sessions->runtime->budget);
    if (!may_be_freed || time_in_vain(session) > PATIENCE_NANOSECONDS)
        return false;

    if (sessions->store && has_elder(session))
        session_unload(session);
    if (!session->is_starved)
        join_line(session);
    if (!uv_is_active((uv_handle_t *)&sessions->starved_timer))
        uv_timer_start(&sessions->starved_timer, wake_all, RETRY_MILLISECONDS, 0);
    return true;
}

void famine_leave(struct session *session)
{
    struct sessions *sessions = session->table;
    if (session->is_starved)
        TAILQ_REMOVE(&sessions->starved, session, link);
    session->is_starved = false;
    if (!TAILQ_EMPTY(&sessions->starved))
        session_wake(TAILQ_FIRST(&sessions->starved));
}

void famine_end(struct session *session)
{
    if (session->starved_since && !has_elder(session) && session->is_busy)
        session->table->line_moved_at = uv_hrtime();
    famine_leave(session);
    session->starved_since = 0;
}
