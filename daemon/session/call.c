#include "daemon/session/call.h"

#include "daemon/runtime/log.h"

#include <stdlib.h>

/* The bytes in flight for one client: enough to keep the socket, a worker and the store busy. */
enum {
    INPUT_WINDOW = 32 << 20,
    OUTPUT_WINDOW = 8 << 20,
};

/* A request this small is never refused for want of memory, and waits its turn instead. While
 * memory is tight a client has only one. */
static const size_t SMALL_INPUT = 16 << 10;

static size_t window(const struct pipeline *pipeline, size_t most)
{
    size_t share = pipeline->runtime->memory.limit / 16;
    return share < most ? share : most;
}

static void hold_input(struct call *call, size_t bytes)
{
    call->pipeline->input_memory += bytes - call->input_memory;
    memory_adjust(&call->pipeline->runtime->memory, FOR_BUFFERS, &call->input_memory, bytes);
}

void call_hold_output(struct call *call, size_t bytes)
{
    call->pipeline->output_memory += bytes - call->output_memory;
    memory_adjust(&call->pipeline->runtime->memory, FOR_BUFFERS, &call->output_memory, bytes);
}

struct call *call_new(struct pipeline *pipeline)
{
    struct call *call = calloc(1, sizeof *call);
    if (call) {
        call->pipeline = pipeline;
        hold_input(call, sizeof *call);
    }
    return call;
}

void call_free(struct call *call)
{
    request_clear(&call->request);
    reply_clear(&call->reply);
    hold_input(call, 0);
    call_hold_output(call, 0);
    free(call);
}

bool call_take_input(struct call *call, size_t bytes)
{
    if (!memory_make_room(&call->pipeline->runtime->memory, FOR_BUFFERS, bytes) &&
        call->input_memory + bytes > SMALL_INPUT)
        return false;
    hold_input(call, call->input_memory + bytes);
    return true;
}

/* Sessions always leave a quarter of the memory. Serving a block takes several times its size, so
 * the rows advised are an eighth of that. */
bool call_admits_attachment(const struct call *call, struct fault *fault)
{
    size_t size = call->request.attachment.size, rows = call->request.trial.trial.rows;
    size_t limit = call->pipeline->runtime->memory.limit / (rows > 1 ? 4 : 1);
    if (size <= limit)
        return true;
    refuse_beyond_limit(fault, rows > 1 ? "block" : "attachment", size, limit);
    return rows > 1 &&
           refuse_block(fault, (size_t)((double)rows / (double)size * (double)limit / 8));
}

static void count(const struct call *call)
{
    struct metrics *metrics = &call->pipeline->runtime->metrics;
    metrics->requests[call->request.op]++;
    metrics->replies[call->reply.fault]++;
    if (call->request.op == OP_UPDATE && call->reply.fault == FAULT_NONE)
        histogram_observe(&metrics->trials, call->serve_time);
}

void call_finish(struct call *call)
{
    if (!call->pipeline->is_internal)
        count(call);
    if (call->reply.notice)
        log_info("%s", call->reply.notice);
    request_clear(&call->request);
    hold_input(call, sizeof *call);
    call_hold_output(call, call->reply.line_size + call->reply.attachment_size);
    call->state = CALL_DONE;
    task_post(call->pipeline->runtime, call->pipeline->owner);
}

void call_refuse(struct call *call, const struct fault *fault)
{
    reply_clear(&call->reply);
    reply_fault(&call->reply, &call->request, fault);
    call_finish(call);
}

void call_refuse_for_memory(struct call *call)
{
    struct fault fault;
    refuse_for_memory(&fault);
    call_refuse(call, &fault);
}

void pipeline_append(struct pipeline *pipeline, struct call *call)
{
    call->chain = chain_of(&call->request);
    call->earlier = pipeline->first ? pipeline->last : NULL;
    if (call->earlier)
        call->earlier->later = call;
    else
        pipeline->first = call;
    pipeline->last = call;
    if (!pipeline->undispatched)
        pipeline->undispatched = call;
    pipeline->count++;
    pipeline->runtime->metrics.calls += !pipeline->is_internal;
}

void pipeline_pop(struct pipeline *pipeline)
{
    struct call *call = pipeline->first;
    pipeline->first = call->later;
    if (call->later)
        call->later->earlier = NULL;
    if (call->chain != NO_CHAIN && !pipeline->is_abandoned)
        chains_note_reply(&pipeline->chains, call->chain, call->reply.fault != FAULT_NONE);
    if (pipeline->undispatched == call)
        pipeline->undispatched = call->later;
    pipeline->count--;
    pipeline->runtime->metrics.calls -= !pipeline->is_internal;
    call_free(call);
}

bool pipeline_has_room(const struct pipeline *pipeline)
{
    if (pipeline->count == 0)
        return true;
    return pipeline->count < MAX_IN_FLIGHT && !memory_is_tight(&pipeline->runtime->memory) &&
           pipeline->input_memory < window(pipeline, INPUT_WINDOW);
}

bool pipeline_admits(const struct call *call, size_t reply_size)
{
    const struct pipeline *pipeline = call->pipeline;
    if (call == pipeline->first)
        return true;
    return !memory_is_tight(&pipeline->runtime->memory) &&
           pipeline->output_memory + reply_size <= window(pipeline, OUTPUT_WINDOW);
}

bool pipeline_has_drained(const struct pipeline *pipeline)
{
    if (!pipeline->first || pipeline->first->state == CALL_WAITING)
        return true;
    return !memory_is_tight(&pipeline->runtime->memory) &&
           pipeline->output_memory + pipeline->throttled_for <= window(pipeline, OUTPUT_WINDOW) / 2;
}
