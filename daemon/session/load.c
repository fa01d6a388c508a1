#include "daemon/session/load.h"

#include "daemon/runtime/log.h"
#include "daemon/session/memory_wait.h"
#include "protocol/journal.h"
#include "protocol/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    QUICK_BYTES = 64 << 10, /* of snapshot and journal */
    LOG_MILLISECONDS = 1000,
};

struct load {
    struct session *session;
    uint64_t arrivals; /* the session's, when the request was sent */
    struct store_request read;
    struct job job;
    struct fault fault;
    uint64_t began; /* by uv_hrtime */
};

/* Stops at a `delete` or an `import`, which can be served from the session's row alone. */
static void refuse_queue(struct session *session, const struct fault *fault)
{
    for (struct call *call; (call = TAILQ_FIRST(&session->queue));) {
        if (session_is_known(session) && !op_needs_model(&call->request))
            break;
        TAILQ_REMOVE(&session->queue, call, link);
        call_refuse(call, fault);
    }
}

static void log_damage(struct sessions *sessions, const struct fault *fault)
{
    uint64_t now = uv_now(&sessions->runtime->loop);
    if (now >= sessions->quiet_until) {
        log_error("%s", fault->message);
        sessions->quiet_until = now + LOG_MILLISECONDS;
    }
}

static void end_load(struct load *load, const char *failure)
{
    struct session *session = load->session;
    if (!TAILQ_EMPTY(&session->queue))
        TAILQ_FIRST(&session->queue)->load_time += uv_hrtime() - load->began;
    if (failure) {
        struct fault fault;
        refuse(&fault, FAULT_STORAGE, "session %s cannot be loaded, and is left as it is: %s",
               session->name, failure);
        log_damage(session->table, &fault);
        refuse_queue(session, &fault);
        model_clear(&session->model);
    }
    session_hold_model(session);
    session_enter(session, SESSION_READY);
    session_wake(session);
    free(load->read.snapshot.data);
    free(load->read.journal.data);
    free(load);
}

static void restore(struct job *job)
{
    struct load *load = OWNER(job, struct load, job);
    const struct store_request *request = &load->read;
    struct model *model = &load->session->model;
    if (!snapshot_decode(request->snapshot.data, request->snapshot.size, model, &load->fault) ||
        !journal_replay(request->journal.data, request->journal.size, model, &load->fault))
        return;
    uint64_t t = matlunch_totals_of(model->learner).t;
    if (t != request->row.t || model->revision != request->row.version.revision)
        refuse(&load->fault, FAULT_STORAGE,
               "the journal is damaged: it ends at trial %" PRIu64 " of %" PRIu64, t,
               request->row.t);
}

static void on_restored(struct job *job)
{
    struct load *load = OWNER(job, struct load, job);
    end_load(load, load->fault.code ? load->fault.message : NULL);
}

/* The row's figure for memory may be another release's, or that of a session since replaced. If
 * the snapshot needs more than is held, the load starts again with the right figure. */
static void start_restoring(struct load *load)
{
    struct session *session = load->session;
    const struct store_request *read = &load->read;
    struct outline outline;
    if (!snapshot_peek(read->snapshot.data, read->snapshot.size, &outline, &load->fault)) {
        end_load(load, load->fault.message);
        return;
    }
    session->row.memory = session_footprint(session->table, &outline);
    size_t limit = memory_limit(&session->table->runtime->memory, FOR_SESSIONS);
    if (session->row.memory > limit) {
        refuse_beyond_limit(&load->fault, "session", session->row.memory, limit);
        refuse_queue(session, &load->fault);
    }
    if (session->row.memory > session->memory)
        end_load(load, NULL);
    else
        job_start(session->table->runtime, &load->job,
                  read->snapshot.size + read->journal.size <= QUICK_BYTES &&
                      matlunch_work_bound(&outline.config) <= QUICK_WORK);
}

static void on_read(struct store_request *request)
{
    struct load *load = OWNER(request, struct load, read);
    struct session *session = load->session;
    if (request->outcome == OUTCOME_FAILED) {
        end_load(load, request->cause);
        return;
    }
    session->arrivals_known = load->arrivals;
    session->row = request->row;
    session->journal_size = request->journal.size;
    if (request->kind == STORE_READ && session_exists(session))
        start_restoring(load);
    else
        end_load(load, NULL);
}

static bool begin_load(struct session *session, enum store_request_kind kind, struct fault *fault)
{
    struct load *load = malloc(sizeof *load);
    if (!load)
        return refuse_for_memory(fault);
    *load = (struct load){
        .session = session,
        .arrivals = session->arrivals,
        .read = {.kind = kind, .name = session->name, .done = on_read},
        .job = {.run = restore, .done = on_restored},
        .began = uv_hrtime(),
    };
    session_enter(session, SESSION_LOADING);
    store_send(session->table->store, &load->read);
    return true;
}

bool load_row(struct session *session, struct fault *fault)
{
    return begin_load(session, STORE_FIND, fault);
}

/* The row's figure may be another release's, and too high. Up to twice the limit, the session is
 * read to find out. Beyond that it is refused unread, so that it does not evict others in vain. */
bool load_model(struct session *session, struct fault *fault)
{
    size_t limit = memory_limit(&session->table->runtime->memory, FOR_SESSIONS);
    size_t memory = session->row.memory;
    if (memory > limit && memory / 2 <= limit)
        memory = limit;
    return memory_wait_reserve(session, memory, fault) && begin_load(session, STORE_READ, fault);
}
