#include "daemon/session/batch.h"

#include "daemon/session/journal.h"
#include "daemon/session/serve.h"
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
        .t = row->version.t,
        .model = &session->model,
        .max_dimension = session->table->max_dimension,
    };
}

static struct row new_row(const struct session *session)
{
    struct outline outline = model_outline(&session->model);
    struct row row = {
        .version = {draw_generation(), matlunch_totals_of(session->model.learner).t},
        .n = outline.config.n,
        .memory = session_footprint(session->table, &outline),
    };
    snprintf(row.learner, sizeof row.learner, "%s", outline.config.learner);
    return row;
}

static void serve_call(struct batch *batch, struct call *call)
{
    struct row *row = &batch->write.row;
    struct bytes *journal = &batch->write.journal;
    struct subject subject = batch_subject(batch);
    struct record record = {0};
    if (journal->data && call->request.op == OP_UPDATE)
        record.bytes = journal_next_record(journal);

    switch (serve(&call->request, &subject, &record, &call->reply)) {
    case EFFECT_LEARNED:
        row->version.t++;
        if (record.bytes)
            journal_seal(journal, record.size);
        break;
    case EFFECT_CREATED:
        *row = new_row(batch->session);
        break;
    case EFFECT_DELETED:
        *row = (struct row){0};
        break;
    case EFFECT_NONE:
        break;
    }
}

/* Keeps the records as the write, or replaces them and the whole journal by a snapshot. */
static void prepare_write(struct batch *batch)
{
    struct errand *write = &batch->write;
    const struct model *model = &batch->session->model;
    if (!model->learner || version_equal(write->row.version, write->expected))
        return;
    size_t size = snapshot_size(model);
    batch->journal_size += write->journal.size;
    if (write->journal.size > 0 &&
        (batch->journal_size <= size || batch->journal_size <= LEAST_JOURNAL))
        return;

    batch->journal_size = write->journal.size = 0;
    write->row.version.generation = draw_generation();
    write->snapshot = (struct bytes){malloc(size), size};
    if (write->snapshot.data) {
        snapshot_encode(model, write->snapshot.data);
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
    if (batch->session->table->store)
        prepare_write(batch);
}

void batch_free(struct batch *batch)
{
    budget_adjust(&batch->session->table->runtime->budget, FOR_BUFFERS, &batch->buffer_memory, 0);
    free(batch->write.snapshot.data);
    free(batch->write.journal.data);
    free(batch);
}
