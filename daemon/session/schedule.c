#include "daemon/session/schedule.h"

#include "daemon/session/famine.h"
#include "daemon/session/gather.h"
#include "daemon/session/load.h"
#include "daemon/session/turn.h"

/* Beside a longer commit, the time to wake a core hardly shows. */
static const uint64_t BRISK_COMMIT_NANOSECONDS = 1000000;

/* ---- Saving ---- */

static void note_commit(struct session *session, uint64_t sent_at)
{
    session->committed_at = uv_hrtime();
    session->commit_time = session->committed_at - sent_at;
    histogram_observe(&session->table->runtime->metrics.commits, session->commit_time);
}

/* A client that waits for each reply, and then sends at once, is held up by every sleep of the
 * loop. So while a session spends most of its time in brisk commits, the loop stays awake for them.
 */
static void send_to_store(struct session *session, struct batch *batch)
{
    uint64_t now = batch->sent_at = uv_hrtime(), expected = session->commit_time;
    bool is_alone = TAILQ_FIRST(&batch->calls) == TAILQ_LAST(&batch->calls, calls);
    if (is_alone && expected < BRISK_COMMIT_NANOSECONDS && now - session->committed_at < expected)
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

static void refuse_unstored(struct batch *batch)
{
    struct fault fault;
    refuse(&fault, FAULT_STORAGE,
           "session %s could not be stored: %s. The request may or may not have taken effect; read "
           "t before going on",
           batch->session->name, batch->write.cause);
    for (struct call *call; (call = TAILQ_FIRST(&batch->calls));) {
        TAILQ_REMOVE(&batch->calls, call, link);
        call_refuse(call, &fault);
    }
}

static void on_saved(struct errand *write)
{
    struct batch *batch = OWNER(write, struct batch, write);
    struct session *session = batch->session;
    session->saving = NULL;
    if (write->kind == ERRAND_WRITE)
        turn_note(session, write->outcome);
    if (batch->sent_at && write->kind == ERRAND_WRITE)
        note_commit(session, batch->sent_at);
    if (write->outcome == OUTCOME_DONE) {
        release_replies(batch);
        batch_free(batch);
    } else {
        if (write->outcome == OUTCOME_FAILED)
            refuse_unstored(batch);
        session->unsaved = batch;
    }
    session_wake(session);
}

/* A batch that changed nothing is only checked, and only if another daemon could have. */
static void save(struct session *session)
{
    struct store *store = session->table->store;
    struct errand *write = &session->served->write;
    bool has_changed = !version_equal(write->row.version, write->expected);
    session->saving = session->served;
    session->served = NULL;
    write->kind = has_changed ? ERRAND_WRITE : ERRAND_CHECK;
    write->has_turn = turn_is_now(session);
    write->done = on_saved;
    if (store && write->outcome == OUTCOME_DONE && (has_changed || session->saving->needs_check))
        send_to_store(session, session->saving);
    else
        on_saved(write);
}

static void take_back(struct session *session, struct batch **batch)
{
    if (*batch) {
        session_requeue(session, &(*batch)->calls);
        batch_free(*batch);
        *batch = NULL;
    }
}

/* The model is not what the store holds. Drops it; calls not yet answered are served again. */
static void start_over(struct session *session)
{
    take_back(session, &session->served);
    take_back(session, &session->unsaved);
    session_unload(session);
    session->is_known = false;
}

/* ---- Serving ---- */

static void on_served(struct job *job)
{
    struct batch *batch = OWNER(job, struct batch, job);
    struct session *session = batch->session;
    session_requeue(session, &batch->unserved);
    session->row = batch->write.row;
    session->journal_size = batch->journal_size;
    if (!session->model.learner)
        session_hold(session, 0);
    session->is_busy = false;
    session->served = batch;
    session_wake(session);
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
    session->is_busy = true;
    famine_end(session);
    job_start(session->table->runtime, &batch->job, batch->is_quick);
    return true;
}

/* Begins the next step for the call at the head of the queue, if there is memory for it. */
static bool begin_step(struct session *session, struct fault *fault)
{
    if (!session->is_known)
        return turn_is_needed(session) ? turn_book(session, fault) : load_row(session, fault);
    if (session_exists(session) && !session->model.learner &&
        needs_model(&TAILQ_FIRST(&session->queue)->request))
        return load_model(session, fault);
    return serve_batch(session, fault);
}

static void work_on_queue(struct session *session)
{
    struct fault fault;
    bool has_begun = begin_step(session, &fault);
    if (!has_begun && fault.code == FAULT_OVERLOADED && (session->saving || famine_wait(session)))
        return;
    famine_leave(session);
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
    if (session->is_busy)
        return;
    if (session->served && !session->saving && !session->unsaved)
        save(session);
    if (session->unsaved)
        start_over(session);
    if (session->served)
        return;

    if (!TAILQ_EMPTY(&session->queue)) {
        work_on_queue(session);
    } else if (!session->saving) {
        famine_end(session);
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
