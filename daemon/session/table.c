#include "daemon/session/table.h"

#include "protocol/snapshot.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* ---- The table ---- */

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Only what is stored can be evicted. */
static void set_idle(struct session *session, bool is_idle)
{
    struct sessions *sessions = session->table;
    if (is_idle == session->is_idle)
        return;
    session->is_idle = is_idle;
    sessions->active_count += is_idle ? -1 : 1;
    if (!sessions->store)
        return;
    if (is_idle) {
        TAILQ_INSERT_TAIL(&sessions->idle, session, link);
        sessions->runtime->budget.evictable += session->memory;
    } else {
        TAILQ_REMOVE(&sessions->idle, session, link);
        sessions->runtime->budget.evictable -= session->memory;
    }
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
    set_idle(session, false);
    session_hold(session, 0);
    tdelete(session, &sessions->tree, compare_names);
    sessions->count--;
    sessions->active_count--;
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
    sessions->active_count++;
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

void session_unload(struct session *session)
{
    model_clear(&session->model);
    session_hold(session, 0);
}

void session_wake(struct session *session)
{
    set_idle(session, false);
    task_post(session->table->runtime, &session->task);
}

void session_rest(struct session *session)
{
    task_cancel(session->table->runtime, &session->task);
    if (session->model.learner)
        set_idle(session, true);
    else
        remove_session(session);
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
