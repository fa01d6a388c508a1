#include "daemon/session/table.h"

#include "protocol/snapshot.h"

#include <assert.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* ---- States ---- */

#define TO(state) (1U << SESSION_##state)

static const unsigned TRANSITIONS[] = {
    [SESSION_IDLE] = TO(READY),
    [SESSION_READY] = TO(IDLE) | TO(WAITING) | TO(LOADING) | TO(SERVING),
    [SESSION_WAITING] = TO(READY) | TO(LOADING) | TO(SERVING),
    [SESSION_LOADING] = TO(READY),
    [SESSION_SERVING] = TO(SAVING),
    [SESSION_SAVING] = TO(READY) | TO(OVERLAPPING),
    [SESSION_OVERLAPPING] = TO(SERVING) | TO(BLOCKED) | TO(DISCARDING),
    [SESSION_BLOCKED] = TO(READY) | TO(SAVING),
    [SESSION_DISCARDING] = TO(READY),
};

void session_enter(struct session *session, enum session_state state)
{
    struct sessions *sessions = session->table;
    assert(TRANSITIONS[session->state] & 1U << state);
    assert((session->held != NULL) == (state == SESSION_BLOCKED || state == SESSION_DISCARDING));
    bool was_idle = session->state == SESSION_IDLE, is_idle = state == SESSION_IDLE;
    if (session->state == SESSION_WAITING)
        TAILQ_REMOVE(&sessions->waiting, session, link);
    session->state = state;
    sessions->active_count += was_idle - is_idle;

    /* Only what is stored can be evicted. */
    if (sessions->store && is_idle) {
        TAILQ_INSERT_TAIL(&sessions->idle, session, link);
        sessions->runtime->memory.evictable += session->memory;
    } else if (sessions->store && was_idle) {
        TAILQ_REMOVE(&sessions->idle, session, link);
        sessions->runtime->memory.evictable -= session->memory;
    }
}

/* ---- The table ---- */

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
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
    struct session *oldest = TAILQ_FIRST(&sessions->idle);
    session_enter(oldest, SESSION_READY);
    remove_session(oldest);
}

void sessions_init(struct sessions *sessions, struct runtime *runtime, struct store *store,
                   size_t max_dimension)
{
    *sessions =
        (struct sessions){.runtime = runtime, .store = store, .max_dimension = max_dimension};
    TAILQ_INIT(&sessions->idle);
    TAILQ_INIT(&sessions->waiting);
    uv_timer_init(&runtime->loop, &sessions->retry_timer);
    state_counts_init(&sessions->states, &runtime->loop, store);
    runtime->memory.evict = evict_oldest;
    runtime->memory.context = sessions;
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
        .state = SESSION_READY,
        .arrivals_known = sessions->store ? 0 : UINT64_MAX,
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

size_t session_growth(const struct sessions *sessions, size_t bytes)
{
    return sessions->store ? 3 * bytes : bytes;
}

void session_hold(struct session *session, size_t memory)
{
    memory_adjust(&session->table->runtime->memory, FOR_SESSIONS, &session->memory, memory);
}

void session_hold_model(struct session *session)
{
    if (session->model.learner) {
        struct outline outline = model_outline(&session->model);
        session->row.memory = session_footprint(session->table, &outline);
    }
    session_hold(session, session->model.learner ? session->row.memory : 0);
}

void session_unload(struct session *session)
{
    model_clear(&session->model);
    session_hold(session, 0);
}

void session_wake(struct session *session)
{
    if (session->state == SESSION_IDLE)
        session_enter(session, SESSION_READY);
    task_post(session->table->runtime, &session->task);
}

void session_rest(struct session *session)
{
    task_cancel(session->table->runtime, &session->task);
    if (session->model.learner)
        session_enter(session, SESSION_IDLE);
    else
        remove_session(session);
}

void session_enqueue(struct session *session, struct call *call)
{
    call->state = CALL_QUEUED;
    call->session = session;
    call->arrival = ++session->arrivals;
    TAILQ_INSERT_TAIL(&session->queue, call, link);
    session_wake(session);
}
