#include "daemon/session/schedule.h"

#include "daemon/session/gather.h"
#include "daemon/session/load.h"
#include "daemon/session/memory_wait.h"
#include "daemon/session/requeue.h"
#include "daemon/session/write_lease.h"

/* Polling saves a few microseconds, which is not worth a core on a commit longer than this. */
static const uint64_t SHORT_COMMIT_NANOSECONDS = 1000000;

/* ---- Saving ---- */

static void note_write(struct session *session, const struct batch *batch)
{
    struct sessions *sessions = session->table;
    enum outcome outcome = batch->write.outcome;
    write_lease_note(session, outcome);
    sessions->states.is_stale |= outcome == OUTCOME_FAILED;
    if (outcome == OUTCOME_DONE)
        state_counts_move(&sessions->states, batch->state_before, batch->write.row.state);
    if (outcome == OUTCOME_DONE && batch->is_rewritten && sessions->on_rewritten)
        sessions->on_rewritten(sessions->observer, session->name);
    if (!batch->sent_at)
        return;
    session->committed_at = uv_hrtime();
    session->commit_time = session->committed_at - batch->sent_at;
    histogram_observe(&sessions->runtime->metrics.commits, session->commit_time);
}

/* A client that waits for each reply also waits for the loop to wake after each commit. So the loop
 * polls instead of sleeping while a session spends most of its time in short commits. */
static void send_to_store(struct session *session, struct batch *batch)
{
    uint64_t now = batch->sent_at = uv_hrtime(), expected = session->commit_time;
    bool is_alone = TAILQ_FIRST(&batch->calls) == TAILQ_LAST(&batch->calls, calls);
    if (is_alone && expected < SHORT_COMMIT_NANOSECONDS && now - session->committed_at < expected)
        runtime_poll_until(session->table->runtime, now + 2 * expected);
    store_send(session->table->store, &batch->write);
}

static void release_replies(struct batch *batch)
{
    for (struct call *call; (call = TAILQ_FIRST(&batch->calls));) {
        TAILQ_REMOVE(&batch->calls, call, link);
        call_finish(call);
    }
}

/* Refuses the calls whose changes were not stored. The others stay in the batch for one retry. */
static void refuse_unstored(struct batch *batch)
{
    struct fault fault;
    refuse(&fault, FAULT_STORAGE,
           "session %s could not be stored: %s. The request may or may not have taken effect; read "
           "t before going on",
           batch->session->name, batch->write.cause);
    for (struct call *call = TAILQ_FIRST(&batch->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->has_effect || call->is_retried || !batch_has_changed(batch)) {
            TAILQ_REMOVE(&batch->calls, call, link);
            call_refuse(call, &fault);
        } else {
            call->is_retried = true;
        }
    }
}

static struct batch *take_held(struct session *session)
{
    struct batch *batch = session->held;
    session->held = NULL;
    return batch;
}

/* The model is ahead of the store. Drops it; the calls not yet answered will be served again. */
static void start_over(struct session *session, struct batch *unsaved, struct batch *next)
{
    if (next) {
        calls_requeue(session, &next->calls);
        batch_free(next);
    }
    calls_requeue(session, &unsaved->calls);
    batch_free(unsaved);
    session_unload(session);
    session->arrivals_known = 0;
    session_enter(session, SESSION_READY);
}

static void save(struct batch *batch);

static void on_saved(struct store_request *write)
{
    struct batch *batch = OWNER(write, struct batch, write);
    struct session *session = batch->session;
    session_wake(session);
    if (write->kind == STORE_WRITE)
        note_write(session, batch);
    if (write->outcome == OUTCOME_FAILED)
        refuse_unstored(batch);

    if (write->outcome == OUTCOME_DONE) {
        release_replies(batch);
        batch_free(batch);
        if (session->state == SESSION_BLOCKED)
            save(take_held(session));
        else
            session_enter(session,
                          session->state == SESSION_SAVING ? SESSION_READY : SESSION_SERVING);
    } else if (session->state == SESSION_OVERLAPPING) {
        session->held = batch;
        session_enter(session, SESSION_DISCARDING);
    } else {
        start_over(session, batch, take_held(session));
    }
}

/* A batch that changed nothing is only checked, and only if another daemon could have. */
static void save(struct batch *batch)
{
    struct session *session = batch->session;
    struct store_request *write = &batch->write;
    session_enter(session, SESSION_SAVING);
    write->kind = batch_has_changed(batch) ? STORE_WRITE : STORE_CHECK;
    write->has_lease = write_lease_is_held(session);
    write->done = on_saved;
    if (session->table->store && write->outcome == OUTCOME_DONE &&
        (write->kind == STORE_WRITE || batch->needs_check))
        send_to_store(session, batch);
    else
        on_saved(write);
}

/* ---- Serving ---- */

static void on_served(struct job *job)
{
    struct batch *batch = OWNER(job, struct batch, job);
    struct session *session = batch->session;
    calls_requeue(session, &batch->unserved);
    session->row = batch->write.row;
    session->journal_size = batch->journal_size;
    session_hold(session, session->model.learner ? session->row.memory : 0);
    session_wake(session);
    if (session->state == SESSION_SERVING) {
        save(batch);
    } else if (session->state == SESSION_DISCARDING) {
        start_over(session, take_held(session), batch);
    } else {
        session->held = batch;
        session_enter(session, SESSION_BLOCKED);
    }
}

static bool serve_batch(struct session *session, struct fault *fault)
{
    struct batch *batch = gather_batch(session, fault);
    if (!batch && fault->code != FAULT_NONE)
        return false;
    if (!batch) {
        session_wake(session);
        return true;
    }
    batch->job = (struct job){.run = batch_serve, .done = on_served};
    session_enter(session,
                  session->state == SESSION_SAVING ? SESSION_OVERLAPPING : SESSION_SERVING);
    memory_wait_end(session);
    job_start(session->table->runtime, &batch->job, batch->is_quick);
    return true;
}

/* Begins the next step for the call at the head of the queue, if there is memory for it. */
static bool begin_step(struct session *session, struct fault *fault)
{
    if (!session_is_known(session))
        return write_lease_is_needed(session) ? write_lease_book(session, fault)
                                              : load_row(session, fault);
    if (session_exists(session) && !session->model.learner &&
        op_needs_model(&TAILQ_FIRST(&session->queue)->request))
        return session->state == SESSION_SAVING || load_model(session, fault);
    return serve_batch(session, fault);
}

static void work_on_queue(struct session *session)
{
    struct fault fault;
    bool has_begun = begin_step(session, &fault);
    if (!has_begun && fault.code == FAULT_OVERLOADED &&
        (session->state == SESSION_SAVING || memory_wait_join(session)))
        return;
    memory_wait_leave(session);
    if (!has_begun) {
        struct call *call = TAILQ_FIRST(&session->queue);
        TAILQ_REMOVE(&session->queue, call, link);
        call_refuse(call, &fault);
        session_wake(session);
    }
}

static void advance(struct task *task)
{
    struct session *session = OWNER(task, struct session, task);
    if (session->state != SESSION_READY && session->state != SESSION_WAITING &&
        session->state != SESSION_SAVING)
        return;
    if (!TAILQ_EMPTY(&session->queue)) {
        work_on_queue(session);
    } else if (session->state != SESSION_SAVING) {
        memory_wait_end(session);
        session_rest(session);
    }
}

void schedule_call(struct sessions *sessions, struct call *call)
{
    struct session *session = sessions_get(sessions, call->request.session, advance);
    if (session)
        session_enqueue(session, call);
    else
        call_refuse_for_memory(call);
}
