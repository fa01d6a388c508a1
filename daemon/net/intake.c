#include "daemon/net/intake.h"

#include <stdlib.h>

enum {
    LARGEST_READ = 1 << 20,
    /* What the loop parses at a time, in about a millisecond. A longer line goes to a worker. */
    QUICK_TEXT = 64 << 10,
    /* A request has a millisecond more than the timeout for this many bytes that it has sent. */
    BYTES_PER_MILLISECOND = 64,
};

struct decode {
    struct job job;
    struct intake *intake;
    struct line line;
    bool succeeded;
    struct fault fault;
    size_t memory;
};

static struct runtime *runtime_of(const struct intake *intake)
{
    return intake->pipeline->runtime;
}

static uint64_t now(const struct intake *intake)
{
    return uv_now(&runtime_of(intake)->loop);
}

/* ---- Where bytes go ---- */

static bool reads_into_attachment(const struct intake *intake)
{
    return intake->call && intake->received < intake->call->request.attachment.size &&
           framer_pending(&intake->buffer.framer) == 0;
}

uv_buf_t intake_buffer(struct intake *intake)
{
    struct framer *framer = &intake->buffer.framer;
    uv_buf_t space = {0};
    if (reads_into_attachment(intake)) {
        const struct attachment *attachment = &intake->call->request.attachment;
        space.base = (char *)attachment->bytes + intake->received;
        space.len = attachment->size - intake->received;
    } else if (buffer_prepare(&intake->buffer, intake->is_trusted)) {
        space.base = framer->bytes + framer->end;
        space.len = framer->capacity - framer->end;
    } else {
        /* The socket stays readable, so to try again would be to spin. */
        struct fault fault;
        refuse_for_memory(&fault);
        intake_refuse_all(intake, &fault);
    }
    if (space.len > LARGEST_READ)
        space.len = LARGEST_READ;
    if (!intake->is_trusted && space.len > SMALL_BUFFER - intake->untrusted_bytes)
        space.len = SMALL_BUFFER - intake->untrusted_bytes;
    return space;
}

void intake_received(struct intake *intake, size_t size)
{
    if (reads_into_attachment(intake))
        intake->received += size;
    else
        intake->buffer.framer.end += size;
    if (!intake->is_trusted)
        intake->untrusted_bytes += size;
}

/* ---- From a line to the pipeline. Each step acts on intake->call. ---- */

static struct call *hand_over(struct intake *intake)
{
    struct call *call = intake->call;
    pipeline_append(intake->pipeline, call);
    intake->call = NULL;
    intake->received = intake->accounted = 0;
    intake->waiting_since = 0;
    return call;
}

static void refuse_call(struct intake *intake, const struct fault *fault)
{
    const struct request *request = &intake->call->request;
    intake->to_skip = request->attachment.size - intake->received;
    bool is_too_long_to_skip = intake->to_skip > intake->policy->max_attachment;
    intake->is_over |=
        request->lost_framing || is_too_long_to_skip || fault->code == FAULT_UNAUTHORIZED;
    call_refuse(hand_over(intake), fault);
}

static void refuse_call_for_memory(struct intake *intake)
{
    struct fault fault;
    refuse_for_memory(&fault);
    refuse_call(intake, &fault);
}

static bool begin_call(struct intake *intake)
{
    if (!intake->call)
        intake->call = call_new(intake->pipeline);
    intake->is_over |= !intake->call;
    return intake->call != NULL;
}

void intake_refuse_all(struct intake *intake, const struct fault *fault)
{
    if (begin_call(intake))
        refuse_call(intake, fault);
    intake->is_over = true;
}

static void refuse_unauthorized(struct intake *intake, const char *cause)
{
    struct fault fault;
    refuse(&fault, FAULT_UNAUTHORIZED,
           "%s; this daemon needs {\"op\":\"auth\",\"token\":...} as a connection's first line",
           cause);
    intake_refuse_all(intake, &fault);
}

/* Refuses a first line that is not a valid auth. It may still hold the right token, so the parser's
 * message, which could quote it, is not passed on. */
static void refuse_first_line(struct intake *intake, const struct fault *fault)
{
    enum op op = intake->call->request.op;
    if (!fault || (op != OP_AUTH && op != OP_UNKNOWN))
        refuse_unauthorized(intake, "no token");
    else if (fault->code == FAULT_OVERLOADED)
        intake_refuse_all(intake, fault);
    else if (fault->code == FAULT_BAD_JSON)
        refuse_unauthorized(intake, "the line is not a JSON object");
    else
        refuse_unauthorized(intake, fault->message);
}

static void authenticate(struct intake *intake)
{
    struct call *call = intake->call;
    if (!token_admits(&intake->policy->token, call->request.token)) {
        refuse_unauthorized(intake, call->request.token ? "wrong token" : "no token");
        return;
    }
    intake->is_trusted = true;
    reply_ok(&call->reply, &call->request);
    call_finish(hand_over(intake));
}

/* `fault` is NULL if the line was decoded. */
static void accept_request(struct intake *intake, const struct fault *fault)
{
    struct request *request = &intake->call->request;
    struct attachment *attachment = &request->attachment;
    struct fault too_large;
    if (!fault && request->op == OP_AUTH)
        authenticate(intake);
    else if (!intake->is_trusted)
        refuse_first_line(intake, fault);
    else if (fault)
        refuse_call(intake, fault);
    else if (!call_admits_attachment(intake->call, &too_large))
        refuse_call(intake, &too_large);
    else if (!call_take_input(intake->call, request_memory(request)) ||
             (attachment->size > 0 && !(attachment->bytes = malloc(attachment->size))))
        refuse_call_for_memory(intake);
    else if (attachment->size == 0)
        hand_over(intake);
}

static void decode_long_line(struct job *job)
{
    struct decode *decode = OWNER(job, struct decode, job);
    struct intake *intake = decode->intake;
    decode->succeeded = request_decode(&intake->call->request, &decode->line,
                                       intake->policy->max_attachment, &decode->fault);
}

static void on_long_line_decoded(struct job *job)
{
    struct decode *decode = OWNER(job, struct decode, job);
    struct intake *intake = decode->intake;
    memory_adjust(&runtime_of(intake)->memory, FOR_BUFFERS, &decode->memory, 0);
    intake->decode = NULL;
    accept_request(intake, decode->succeeded ? NULL : &decode->fault);
    free(decode);
    task_post(runtime_of(intake), intake->pipeline->owner);
}

static void send_to_worker(struct intake *intake, const struct line *line)
{
    struct runtime *runtime = runtime_of(intake);
    struct decode *decode = NULL;
    if (memory_make_room(&runtime->memory, FOR_BUFFERS, line->parse_bytes))
        decode = malloc(sizeof *decode);
    if (!decode) {
        intake->call->request.lost_framing = line_names_attachment(line);
        refuse_call_for_memory(intake);
        return;
    }
    *decode = (struct decode){
        .job = {.run = decode_long_line, .done = on_long_line_decoded},
        .intake = intake,
        .line = *line,
    };
    memory_adjust(&runtime->memory, FOR_BUFFERS, &decode->memory, line->parse_bytes);
    intake->decode = decode;
    job_start(runtime, &decode->job, false);
}

/* ---- Pumping. A step returns false when it needs more bytes. ---- */

static bool take_line(struct intake *intake, size_t *parsed)
{
    struct line line;
    struct fault fault;
    enum frame frame = framer_next(&intake->buffer.framer, intake->at_end, &line, &fault);
    if (frame == FRAME_INCOMPLETE) {
        if (intake->is_trusted || intake->untrusted_bytes < SMALL_BUFFER)
            return false;
        refuse_unauthorized(intake, "no line ended in the first 4 KiB");
    } else if (frame == FRAME_LOST) {
        intake_refuse_all(intake, &fault);
    } else if (begin_call(intake)) {
        *parsed += line.size;
        if (frame == FRAME_LINE && line.size > QUICK_TEXT)
            send_to_worker(intake, &line);
        else if (frame == FRAME_LINE && request_decode(&intake->call->request, &line,
                                                       intake->policy->max_attachment, &fault))
            accept_request(intake, NULL);
        else
            accept_request(intake, &fault);
    }
    return true;
}

/* Memory is accounted as the bytes arrive, so a peer cannot hold any just by stating a size. */
static bool take_attachment(struct intake *intake)
{
    const struct attachment *attachment = &intake->call->request.attachment;
    intake->received +=
        framer_take(&intake->buffer.framer, (char *)attachment->bytes + intake->received,
                    attachment->size - intake->received);
    if (!call_take_input(intake->call, intake->received - intake->accounted)) {
        refuse_call_for_memory(intake);
        return true;
    }
    intake->accounted = intake->received;
    if (intake->received < attachment->size)
        return false;
    hand_over(intake);
    return true;
}

static bool skip_attachment(struct intake *intake)
{
    size_t skipped = framer_take(&intake->buffer.framer, NULL, intake->to_skip);
    intake->to_skip -= skipped;
    if (skipped > 0)
        intake->waiting_since = 0;
    return intake->to_skip == 0;
}

static void wait_for_bytes(struct intake *intake)
{
    if (intake->at_end && intake->call) {
        struct fault fault;
        refuse(&fault, FAULT_BAD_REQUEST, "the input ended after %zu of the attachment's %zu bytes",
               intake->received, intake->call->request.attachment.size);
        intake_refuse_all(intake, &fault);
    }
    intake->is_over |= intake->at_end;
    intake->wants_bytes = !intake->is_over;
    buffer_fit(&intake->buffer, intake->is_trusted);
    if (!intake->waiting_since && !intake_is_idle(intake))
        intake->waiting_since = now(intake);
}

void intake_pump(struct intake *intake)
{
    intake->wants_bytes = false;
    for (size_t parsed = 0; !intake->is_over && !intake->decode;) {
        bool went_on;
        if (intake->to_skip > 0) {
            went_on = skip_attachment(intake);
        } else if (intake->call) {
            went_on = take_attachment(intake);
        } else if (!pipeline_has_room(intake->pipeline)) {
            buffer_set_aside(&intake->buffer);
            intake->waiting_since = 0;
            return;
        } else if (parsed > QUICK_TEXT) {
            task_post(runtime_of(intake), intake->pipeline->owner);
            return;
        } else {
            went_on = take_line(intake, &parsed);
        }
        if (!went_on) {
            wait_for_bytes(intake);
            return;
        }
    }
}

/* ---- Life ---- */

void intake_init(struct intake *intake, const struct access_policy *policy,
                 struct pipeline *pipeline)
{
    *intake = (struct intake){
        .policy = policy,
        .pipeline = pipeline,
        .buffer.account = &pipeline->runtime->memory,
        .is_trusted = !policy->token.is_required,
    };
    if (!intake->is_trusted)
        intake->waiting_since = now(intake);
}

bool intake_release(struct intake *intake)
{
    if (intake->decode)
        return false;
    if (intake->call)
        call_free(intake->call);
    intake->call = NULL;
    buffer_release(&intake->buffer);
    return true;
}

bool intake_is_idle(const struct intake *intake)
{
    return !intake->call && intake->to_skip == 0 && framer_pending(&intake->buffer.framer) == 0;
}

void intake_check_time(struct intake *intake)
{
    if (!intake->wants_bytes || intake->is_over || !intake->waiting_since)
        return;
    size_t sent =
        intake->received + intake->buffer.framer.abandoned + framer_pending(&intake->buffer.framer);
    if (now(intake) - intake->waiting_since <
        intake->policy->timeout + sent / BYTES_PER_MILLISECOND)
        return;

    struct fault fault;
    refuse(&fault, intake->is_trusted ? FAULT_TOO_LARGE : FAULT_UNAUTHORIZED,
           "%s within the daemon's --timeout of %g s",
           intake->is_trusted ? "a request was begun, but its newline or attachment did not come"
                              : "auth did not come",
           (double)intake->policy->timeout / 1000);
    intake_refuse_all(intake, &fault);
}
