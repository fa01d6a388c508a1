#include "daemon/session/gather.h"

#include "daemon/session/memory_wait.h"
#include "daemon/session/requeue.h"
#include "protocol/journal.h"
#include "protocol/snapshot.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A quarter of a pipeline, so that reading, serving, storing and writing overlap. */
    MAX_CALLS = MAX_IN_FLIGHT / 4,
};

/* The costs of the calls taken so far, added up. */
struct tally {
    size_t count;
    size_t scratch; /* the most that one needs */
    size_t records;
    size_t most_records; /* beyond which a snapshot is written in their place */
    double work;
    bool has_slow_call;
    bool has_extra; /* the session's size is not bounded by its settings, and so not by `work` */
    bool reshapes;
};

/* Records that do not fit in one commit give way to a snapshot, whose parts are committed one by
 * one. The exception is a single large record that is still far smaller than the snapshot. */
static size_t most_records(const struct cost *first)
{
    size_t size = first->record + JOURNAL_OVERHEAD;
    return size > PART_SIZE && size <= snapshot_bound(&first->outline) / 3 ? size : PART_SIZE;
}

static struct tally add_cost(struct tally tally, const struct cost *cost, bool is_stored)
{
    tally.count++;
    if (tally.records == 0)
        tally.most_records = most_records(cost);
    tally.scratch = cost->scratch > tally.scratch ? cost->scratch : tally.scratch;
    tally.records += is_stored && cost->record ? cost->record + JOURNAL_OVERHEAD : 0;
    tally.work += cost->work;
    tally.has_slow_call |= cost->work > QUICK_WORK;
    tally.has_extra |= cost->outline.extra > 0;
    tally.reshapes = cost->reshapes;
    return tally;
}

static size_t journal_capacity(const struct tally *tally)
{
    return tally->records <= tally->most_records ? tally->records : 0;
}

static bool would_overflow(const struct runtime *runtime, const struct tally *before,
                           const struct tally *after)
{
    /* While every worker is busy, quick calls go in batches that the loop can run itself. */
    bool must_stay_quick = !before->has_slow_call && !runtime_has_idle_worker(runtime);
    return after->count > MAX_CALLS || (must_stay_quick && after->work > QUICK_WORK) ||
           (before->records <= before->most_records && after->records > after->most_records);
}

static size_t room_beside(const struct session *session)
{
    size_t limit = session->table->runtime->memory.limit;
    return session->memory < limit ? limit - session->memory : 0;
}

static bool reserve(struct batch *batch, struct call *call, const struct cost *cost,
                    const struct tally *tally, struct fault *fault)
{
    struct session *session = batch->session;
    struct memory_account *account = &session->table->runtime->memory;
    size_t held = session->memory;
    size_t after = cost->reshapes && cost->outline.config.n
                       ? session_footprint(session->table, &cost->outline)
                       : held + session_growth(session->table, cost->growth);
    if (after > held && !memory_wait_reserve(session, after, fault))
        return false;

    size_t buffers = tally->scratch + journal_capacity(tally);
    size_t needed = cost->reply + buffers - batch->buffer_memory;
    size_t left = room_beside(session);
    if (!memory_make_room(account, FOR_BUFFERS, needed)) {
        session_hold(session, held);
        return needed > left ? refuse_beyond_limit(fault, "request", needed, left)
                             : refuse_for_memory(fault);
    }
    memory_adjust(account, FOR_BUFFERS, &batch->buffer_memory, buffers);
    call_hold_output(call, cost->reply);
    return true;
}

/* The client is not reading its replies. Its calls go back to it, out of other clients' way. */
static void throttle(struct pipeline *pipeline, size_t reply_size)
{
    pipeline->throttled_for = reply_size;
    calls_withdraw(pipeline->first->later);
    task_post(pipeline->runtime, pipeline->owner);
}

static bool needs_check(const struct session *session, const struct call *call)
{
    const struct store *store = session->table->store;
    return store && store_is_shared(store) && !session_is_fresh_for(session, call);
}

/* Finds the update that a chained call follows. If that is in this batch it has no reply yet. */
static void link_chain(const struct batch *batch, struct call *call)
{
    const struct call *before = call->earlier;
    while (before && before->chain != call->chain && before->chain != EVERY_CHAIN)
        before = before->earlier;
    bool is_in_batch = before && before->state == CALL_TAKEN &&
                       before->arrival >= TAILQ_FIRST(&batch->calls)->arrival;
    call->follows = is_in_batch ? before : NULL;
    call->follows_refusal = before ? before->reply.fault != FAULT_NONE
                                   : chain_is_broken(&call->pipeline->chains, call->chain);
}

/* Calls that are retried go alone, so that another failing write cannot take them with it. */
static bool may_join(const struct batch *batch, const struct call *call)
{
    const struct call *first = TAILQ_FIRST(&batch->calls);
    return !first || (needs_check(batch->session, call) == batch->needs_check &&
                      call->is_retried == first->is_retried);
}

/* The work of the snapshot that the batch may have to store, if its calls' work leaves that out. */
static double snapshot_work(const struct batch *batch, const struct tally *tally)
{
    const struct session *session = batch->session;
    if (!tally->has_extra || !session->table->store || !session->model.learner)
        return 0;
    size_t size = snapshot_encode(&session->model, FOR_THE_STORE, NULL);
    return tally->reshapes || batch->journal_size + tally->records > size ? (double)size : 0;
}

static void fill(struct batch *batch, struct fault *fault)
{
    struct session *session = batch->session;
    struct subject subject = batch_subject(batch);
    struct tally tally = {0};
    for (struct call *call; (call = TAILQ_FIRST(&session->queue));) {
        if (subject.exists && !session->model.learner && op_needs_model(&call->request))
            break;
        if (!may_join(batch, call))
            break;
        batch->needs_check = needs_check(session, call);
        struct cost cost = op_cost(&call->request, &subject);
        struct tally next = add_cost(tally, &cost, session->table->store != NULL);
        if (tally.count > 0 && would_overflow(session->table->runtime, &tally, &next))
            break;
        if (!pipeline_admits(call, cost.reply)) {
            throttle(call->pipeline, cost.reply);
            continue;
        }
        if (!reserve(batch, call, &cost, &next, fault))
            break;
        tally = next;
        TAILQ_REMOVE(&session->queue, call, link);
        TAILQ_INSERT_TAIL(&batch->calls, call, link);
        call->state = CALL_TAKEN;
        if (call->request.chained)
            link_chain(batch, call);
        if (cost.reshapes)
            break;
    }
    batch->journal_capacity = journal_capacity(&tally);
    batch->is_quick = tally.work + snapshot_work(batch, &tally) <= QUICK_WORK;
}

struct batch *gather_batch(struct session *session, struct fault *fault)
{
    struct batch *batch = malloc(sizeof *batch);
    if (!batch) {
        refuse_for_memory(fault);
        return NULL;
    }
    *batch = (struct batch){
        .session = session,
        .write = {.name = session->name, .expected = session->row.version, .row = session->row},
        .room = room_beside(session),
        .journal_size = session->journal_size,
    };
    memcpy(batch->state_before, session->row.state, sizeof batch->state_before);
    TAILQ_INIT(&batch->calls);
    TAILQ_INIT(&batch->unserved);
    fault->code = FAULT_NONE;
    fill(batch, fault);
    if (!TAILQ_EMPTY(&batch->calls))
        return batch;
    batch_free(batch);
    return NULL;
}
