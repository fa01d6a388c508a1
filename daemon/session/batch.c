#include "daemon/session/batch.h"

#include "protocol/journal.h"
#include "protocol/snapshot.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* A journal may grow to its snapshot's size, or to this. */
    LEAST_JOURNAL = 16 << 10,
};

/* After this long a job lets other sessions have its worker. */
static const uint64_t SLICE_NANOSECONDS = 20000000;

struct subject batch_subject(const struct batch *batch)
{
    struct session *session = batch->session;
    const struct row *row = &batch->write.row;
    return (struct subject){
        .exists = row->version.generation != 0,
        .t = row->t,
        .model = &session->model,
        .max_dimension = session->table->max_dimension,
        .room = batch->room,
    };
}

static void serve_call(struct batch *batch, struct call *call)
{
    const struct model *model = &batch->session->model;
    struct row *row = &batch->write.row;
    struct bytes *journal = &batch->write.journal;
    struct subject subject = batch_subject(batch);
    subject.follows_refusal =
        call->follows_refusal || (call->follows && call->follows->reply.fault != FAULT_NONE);
    char *entry = journal->data ? journal->data + journal->size : NULL;
    struct record record = {.bytes = entry ? journal_record_at(entry) : NULL};

    enum effect effect = op_serve(&call->request, &subject, &record, &call->reply);
    call->has_effect = effect != EFFECT_NONE;
    if (!call->has_effect)
        return;
    batch->is_rewritten |= effect == EFFECT_REWRITTEN;
    if (!model->learner) {
        *row = (struct row){0};
        return;
    }
    if (effect == EFFECT_RECORDED && entry)
        journal->size += journal_seal(entry, record.size, call->request.cursor);
    else
        batch->needs_snapshot = true;
    if (effect == EFFECT_REWRITTEN)
        row->version.generation = draw_generation();
    batch->write.discards |= subject.exists && call->request.replace;
    row->version.revision = model->revision;
    row->t = matlunch_totals_of(model->learner).t;
}

static void describe_in_row(const struct session *session, struct row *row)
{
    struct outline outline = model_outline(&session->model);
    row->n = outline.config.n;
    row->memory = session_footprint(session->table, &outline);
    snprintf(row->learner, sizeof row->learner, "%s", outline.config.learner);
    const char *state = matlunch_state_of(session->model.learner);
    snprintf(row->state, sizeof row->state, "%s", state ? state : "");
}

/* Keeps the records as the write, or replaces them and the whole journal by a snapshot. */
static void prepare_write(struct batch *batch)
{
    struct store_request *write = &batch->write;
    const struct model *model = &batch->session->model;
    size_t size = snapshot_encode(model, FOR_THE_STORE, NULL);
    batch->journal_size += write->journal.size;
    if (!batch->needs_snapshot &&
        (batch->journal_size <= size || batch->journal_size <= LEAST_JOURNAL))
        return;

    batch->journal_size = write->journal.size = 0;
    write->row.version.generation = draw_generation();
    write->snapshot = (struct bytes){malloc(size), size};
    if (write->snapshot.data) {
        snapshot_encode(model, FOR_THE_STORE, write->snapshot.data);
    } else {
        write->outcome = OUTCOME_FAILED;
        snprintf(write->cause, sizeof write->cause, "out of memory");
    }
}

void batch_serve(struct job *job)
{
    struct batch *batch = OWNER(job, struct batch, job);
    if (batch->journal_capacity > 0)
        batch->write.journal.data = malloc(batch->journal_capacity);

    uint64_t now = uv_hrtime(), deadline = now + SLICE_NANOSECONDS;
    struct call *call = TAILQ_FIRST(&batch->calls);
    do {
        serve_call(batch, call);
        call->serve_time = uv_hrtime() - now;
        now += call->serve_time;
        call = TAILQ_NEXT(call, link);
    } while (call && now < deadline);

    for (struct call *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        TAILQ_REMOVE(&batch->calls, call, link);
        TAILQ_INSERT_TAIL(&batch->unserved, call, link);
    }
    if (!batch->session->model.learner || !batch_has_changed(batch))
        return;
    describe_in_row(batch->session, &batch->write.row);
    if (batch->session->table->store)
        prepare_write(batch);
}

void batch_free(struct batch *batch)
{
    memory_adjust(&batch->session->table->runtime->memory, FOR_BUFFERS, &batch->buffer_memory, 0);
    free(batch->write.snapshot.data);
    free(batch->write.journal.data);
    free(batch);
}
