#include "daemon/session/gather.h"

#include "daemon/session/famine.h"
#include "daemon/session/journal.h"
#include "protocol/snapshot.h"

#include <stdlib.h>

enum {
    /* A quarter of a pipeline, so that reading, serving, storing and writing overlap. */
    MAX_CALLS = MAX_IN_FLIGHT / 4,
};

/* What the calls taken so far add up to. */
struct tally {
    size_t count;
    size_t scratch; /* the most that one needs */
    size_t records;
    size_t most_records; /* beyond which a snapshot is written in their place */
    double work;
    bool has_slow_call;
};

/* A record too large for one commit is mostly as large as a snapshot, whose parts are committed one
 * by one. Not so a dyad with many components: that is better stored alone than the whole sum. */
static size_t most_records(const struct cost *first)
{
    size_t size = first->record + JOURNAL_OVERHEAD;
    return size > PART_SIZE && size <= snapshot_bound(&first->outline) / 8 ? size : PART_SIZE;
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

static bool reserve(struct batch *batch, struct call *call, const struct cost *cost,
                    const struct tally *tally, struct fault *fault)
{
    struct session *session = batch->session;
    struct budget *budget = &session->table->runtime->budget;
    size_t held = session->memory;
    if (cost->creates &&
        !famine_make_room(session, session_footprint(session->table, &cost->outline), fault))
        return false;

    size_t buffers = tally->scratch + journal_capacity(tally);
    size_t needed = cost->reply + buffers - batch->buffer_memory;
    size_t left = session->memory < budget->limit ? budget->limit - session->memory : 0;
    if (!budget_make_room(budget, FOR_BUFFERS, needed)) {
        session_hold(session, held);
        return needed > left ? refuse_beyond_limit(fault, "reply", needed, left)
                             : refuse_for_memory(fault);
    }
    budget_adjust(budget, FOR_BUFFERS, &batch->buffer_memory, buffers);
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

static void fill(struct batch *batch, struct fault *fault)
{
    struct session *session = batch->session;
    struct subject subject = batch_subject(batch);
    struct tally tally = {0};
    for (struct call *call; (call = TAILQ_FIRST(&session->queue));) {
        if (subject.exists && !session->model.learner && needs_model(&call->request))
            break;
        if (tally.count > 0 && needs_check(session, call) != batch->needs_check)
            break;
        batch->needs_check = needs_check(session, call);
        struct cost cost = plan_cost(&call->request, &subject);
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
        /* Later calls would find another session than the one that they were costed on. */
        if (cost.creates || call->request.op == OP_DELETE)
            break;
    }
    batch->journal_capacity = journal_capacity(&tally);
    batch->is_quick = tally.work <= QUICK_WORK;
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
        .journal_size = session->journal_size,
    };
    TAILQ_INIT(&batch->calls);
    TAILQ_INIT(&batch->unserved);
    fault->code = FAULT_NONE;
    fill(batch, fault);
    if (!TAILQ_EMPTY(&batch->calls))
        return batch;
    batch_free(batch);
    return NULL;
}
