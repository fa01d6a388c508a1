#include "daemon/session/load.h"

#include "daemon/runtime/log.h"
#include "daemon/session/famine.h"
#include "daemon/session/journal.h"
#include "daemon/session/plan.h"
#include "protocol/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    QUICK_BYTES = 64 << 10, /* of snapshot and journal */
    LOG_MILLISECONDS = 1000,
};

struct load {
    struct session *session;
    uint64_t arrivals; /* the session's, when the errand was sent */
    struct errand errand;
    struct job job;
    struct fault fault;
    uint64_t began; /* by uv_hrtime */
};

/* A `delete` in the queue still goes ahead, if the session's row is known. */
static void refuse_queue(struct session *session, const struct fault *fault)
{
    for (struct call *call; (call = TAILQ_FIRST(&session->queue));) {
        if (session->is_known && !needs_model(&call->request))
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
    size_t memory = 0;
    if (session->model.learner) {
        struct outline outline = model_outline(&session->model);
        memory = session_footprint(session->table, &outline);
    }
    session_hold(session, memory);
    session->is_busy = false;
    session_wake(session);
    free(load->errand.snapshot.data);
    free(load->errand.journal.data);
    free(load);
}

static void restore(struct job *job)
{
    struct load *load = OWNER(job, struct load, job);
    const struct errand *errand = &load->errand;
    struct model *model = &load->session->model;
    if (!snapshot_decode(errand->snapshot.data, errand->snapshot.size, model, &load->fault) ||
        !journal_replay(&errand->journal, model->learner, &load->fault))
        return;
    uint64_t t = matlunch_totals_of(model->learner).t;
    if (t != errand->row.version.t)
        refuse(&load->fault, FAULT_STORAGE,
               "the journal is damaged: it ends at trial %" PRIu64 " of %" PRIu64, t,
               errand->row.version.t);
}

static void on_restored(struct job *job)
{
    struct load *load = OWNER(job, struct load, job);
    end_load(load, load->fault.code ? load->fault.message : NULL);
}

static bool is_quick_to_restore(const struct errand *errand)
{
    struct outline outline;
    struct fault unused;
    return errand->snapshot.size + errand->journal.size <= QUICK_BYTES &&
           snapshot_peek(errand->snapshot.data, errand->snapshot.size, &outline, &unused) &&
           matlunch_work_bound(&outline.config) <= QUICK_WORK;
}

static void on_read(struct errand *errand)
{
    struct load *load = OWNER(errand, struct load, errand);
    struct session *session = load->session;
    if (errand->outcome == OUTCOME_FAILED) {
        end_load(load, errand->cause);
        return;
    }
    session->is_known = true;
    session->arrivals_known = load->arrivals;
    session->row = errand->row;
    session->journal_size = errand->journal.size;
    /* Another daemon may have put a larger session in its place, for which room must be made. */
    if (errand->kind == ERRAND_READ && session_exists(session) &&
        session->row.memory <= session->memory)
        job_start(session->table->runtime, &load->job, is_quick_to_restore(errand));
    else
        end_load(load, NULL);
}

static bool begin_load(struct session *session, enum errand_kind kind, struct fault *fault)
{
    struct load *load = malloc(sizeof *load);
    if (!load)
        return refuse_for_memory(fault);
    *load = (struct load){
        .session = session,
        .arrivals = session->arrivals,
        .errand = {.kind = kind, .name = session->name, .done = on_read},
        .job = {.run = restore, .done = on_restored},
        .began = uv_hrtime(),
    };
    session->is_busy = true;
    store_send(session->table->store, &load->errand);
    return true;
}

bool load_row(struct session *session, struct fault *fault)
{
    return begin_load(session, ERRAND_FIND, fault);
}

bool load_model(struct session *session, struct fault *fault)
{
    return famine_make_room(session, session->row.memory, fault) &&
           begin_load(session, ERRAND_READ, fault);
}
