#include "daemon/session/table.h"

#include "protocol/snapshot.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    STARVED_RETRY_MILLISECONDS = 50,
    STARVED_PATIENCE_MILLISECONDS = 3000,
};

/* ---- The table ---- */

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Each standing has its list or its count. */
static void leave_standing(struct session *session)
{
    struct sessions *sessions = session->table;
    if (session->standing == SESSION_ACTIVE) {
        sessions->active_count--;
    } else if (session->standing == SESSION_STARVED) {
        TAILQ_REMOVE(&sessions->starved, session, link);
    } else if (sessions->store) {
        TAILQ_REMOVE(&sessions->idle, session, link);
        sessions->runtime->budget.evictable -= session->memory;
    }
}

static void enter_standing(struct session *session, int standing)
{
    struct sessions *sessions = session->table;
    session->standing = standing;
    if (standing == SESSION_ACTIVE) {
        sessions->active_count++;
    } else if (standing == SESSION_STARVED) {
        TAILQ_INSERT_TAIL(&sessions->starved, session, link);
    } else if (sessions->store) {
        TAILQ_INSERT_TAIL(&sessions->idle, session, link);
        sessions->runtime->budget.evictable += session->memory;
    }
}

static void change_standing(struct session *session, int standing)
{
    leave_standing(session);
    enter_standing(session, standing);
}

static void free_session(void *entry)
{
    struct session *session = entry;
    model_clear(&session->model);
    free(session);
}

static void remove_session(struct session *session)
{
    struct sessions *sessions = session->table;
    leave_standing(session);
    session_hold(session, 0);
    tdelete(session, &sessions->tree, compare_names);
    sessions->count--;
    free_session(session);
}

static void evict_oldest(void *context)
{
    struct sessions *sessions = context;
    sessions->runtime->metrics.evictions++;
    remove_session(TAILQ_FIRST(&sessions->idle));
}

void sessions_init(struct sessions *sessions, struct runtime *runtime, struct store *store,
                   size_t max_dimension)
{
    *sessions =
        (struct sessions){.runtime = runtime, .store = store, .max_dimension = max_dimension};
    TAILQ_INIT(&sessions->idle);
    TAILQ_INIT(&sessions->starved);
    uv_timer_init(&runtime->loop, &sessions->starved_timer);
    runtime->budget.evict = evict_oldest;
    runtime->budget.context = sessions;
}

void sessions_clear(struct sessions *sessions)
{
    tdestroy(sessions->tree, free_session);
    sessions->tree = NULL;
}

struct session *sessions_get(struct sessions *sessions, const char *name,
                             void (*advance)(struct task *task))
{
    struct session **found = tfind(&name, &sessions->tree, compare_names);
    if (found)
        return *found;

    size_t name_size = strlen(name) + 1;
    struct session *session = malloc(sizeof *session + name_size);
    if (!session)
        return NULL;
    *session = (struct session){
        .name = memcpy(session + 1, name, name_size),
        .table = sessions,
        .task.run = advance,
        .is_known = !sessions->store,
    };
    TAILQ_INIT(&session->queue);
    if (!tsearch(session, &sessions->tree, compare_names)) {
        free(session);
        return NULL;
    }
    sessions->count++;
    enter_standing(session, SESSION_ACTIVE);
    return session;
}

struct visitor {
    void (*visit)(const struct session *session, void *context);
    void *context;
};

static void visit_node(const void *node, VISIT moment, void *closure)
{
    const struct visitor *visitor = closure;
    if (moment == postorder || moment == leaf)
        visitor->visit(*(struct session *const *)node, visitor->context);
}

void sessions_visit(const struct sessions *sessions,
                    void (*visit)(const struct session *session, void *context), void *context)
{
    twalk_r(sessions->tree, visit_node, &(struct visitor){visit, context});
}

/* ---- Memory ---- */

size_t session_footprint(const struct sessions *sessions, const struct outline *outline)
{
    size_t snapshots = sessions->store ? 2 * snapshot_bound(outline) : 0;
    return sizeof(struct session) + MAX_NAME + outline_memory(outline) + snapshots;
}

void session_hold(struct session *session, size_t memory)
{
    budget_adjust(&session->table->runtime->budget, FOR_SESSIONS, &session->memory, memory);
}

void session_wake(struct session *session)
{
    change_standing(session, SESSION_ACTIVE);
    task_post(session->table->runtime, &session->task);
}

void session_rest(struct session *session)
{
    struct sessions *sessions = session->table;
    session->starved_since = 0;
    task_cancel(sessions->runtime, &session->task);
    if (session->model.learner)
        change_standing(session, SESSION_IDLE);
    else
        remove_session(session);
    sessions_feed(sessions);
}

void sessions_feed(struct sessions *sessions)
{
    if (!TAILQ_EMPTY(&sessions->starved))
        session_wake(TAILQ_FIRST(&sessions->starved));
}

static void wake_all_starved(uv_timer_t *timer)
{
    struct sessions *sessions = OWNER(timer, struct sessions, starved_timer);
    while (!TAILQ_EMPTY(&sessions->starved))
        sessions_feed(sessions);
}

bool session_starve(struct session *session)
{
    struct sessions *sessions = session->table;
    uint64_t now = uv_now(&sessions->runtime->loop);
    if (!session->starved_since)
        session->starved_since = now;
    bool may_be_freed = (sessions->store && sessions->active_count > 1) ||
                        budget_is_tight(&sessions->runtime->budget);
    if (!may_be_freed || now - session->starved_since > STARVED_PATIENCE_MILLISECONDS)
        return false;

    task_cancel(sessions->runtime, &session->task);
    change_standing(session, SESSION_STARVED);
    if (!uv_is_active((uv_handle_t *)&sessions->starved_timer))
        uv_timer_start(&sessions->starved_timer, wake_all_starved, STARVED_RETRY_MILLISECONDS, 0);
    return true;
}

/* ---- Queues ---- */

static void mark_queued(struct call *call, struct session *session)
{
    call->state = CALL_QUEUED;
    call->session = session;
}

void session_enqueue(struct session *session, struct call *call)
{
    mark_queued(call, session);
    call->arrival = ++session->arrivals;
    TAILQ_INSERT_TAIL(&session->queue, call, link);
    session_wake(session);
}

void session_requeue(struct session *session, struct calls *calls)
{
    struct call *call;
    TAILQ_FOREACH (call, calls, link) {
        reply_clear(&call->reply);
        call_hold_output(call, 0);
        mark_queued(call, session);
    }
    TAILQ_CONCAT(calls, &session->queue, link);
    TAILQ_CONCAT(&session->queue, calls, link);
}

void calls_withdraw(struct call *from)
{
    for (struct call *call = from; call; call = call->later)
        if (call->state == CALL_QUEUED) {
            TAILQ_REMOVE(&call->session->queue, call, link);
            call->state = CALL_WAITING;
            session_wake(call->session);
        }
}
