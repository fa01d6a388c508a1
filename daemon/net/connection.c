#include "daemon/net/connection.h"

#include "daemon/runtime/log.h"
#include "daemon/session/dispatch.h"

#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    TICK_MILLISECONDS = 100,
    LINGER_MILLISECONDS = 1000,
    /* How long a peer may leave replies unread while memory is tight, or the daemon is stopping. */
    STALL_MILLISECONDS = 5000,
    KEEPALIVE_SECONDS = 60,
    MAX_WRITE_PIECES = 512,
};

enum state {
    OPEN,      /* reading requests, or finishing those that it has */
    LINGERING, /* all is sent; input is discarded, since closing over it would reset the peer */
    CLOSING,   /* waiting for libuv */
    CLOSED,    /* waiting for calls that a session has taken */
};

struct connection {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    struct connections *connections;
    enum state state;
    struct task task;
    struct intake intake;
    struct pipeline pipeline;
    bool is_reading;

    uv_write_t write;
    size_t calls_in_write;
    size_t unsent;  /* bytes, at the last look */
    uint64_t since; /* the last progress in writing, or the start of lingering */
    uv_shutdown_t shutdown;
    TAILQ_ENTRY(connection) link;
};

static void wake(struct connection *connection)
{
    task_post(connection->pipeline.runtime, &connection->task);
}

/* ---- Closing ---- */

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    connection->state = CLOSED;
    wake(connection);
}

static void close_now(struct connection *connection)
{
    if (connection->state >= CLOSING)
        return;
    connection->state = CLOSING;
    TAILQ_REMOVE(&connection->connections->all, connection, link);
    connection->connections->count--;
    uv_close(&connection->handle, on_closed);
}

static void free_when_unused(struct connection *connection)
{
    bool intake_is_free = intake_release(&connection->intake);
    if (dispatch_abandon(&connection->pipeline) && intake_is_free) {
        task_cancel(connection->pipeline.runtime, &connection->task);
        free(connection);
    }
}

/* ---- Reading ---- */

static void set_reading(struct connection *connection, bool wanted);

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    static char discarded[64 << 10];
    struct connection *connection = handle->data;
    *buffer = connection->state == LINGERING ? uv_buf_init(discarded, sizeof discarded)
                                             : intake_buffer(&connection->intake);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct connection *connection = stream->data;
    bool is_pause = size == UV_ENOBUFS, is_end = size == UV_EOF && connection->state == OPEN;
    if (size < 0 && !is_pause && !is_end)
        close_now(connection);
    if (connection->state != OPEN)
        return;

    if (size > 0)
        intake_received(&connection->intake, (size_t)size);
    connection->intake.at_end = is_end;
    /* After a full buffer libuv would read on; other connections get their turn first. */
    if (size < 0 || (size_t)size == buffer->len)
        set_reading(connection, false);
    wake(connection);
}

static void set_reading(struct connection *connection, bool wanted)
{
    if (wanted == connection->is_reading)
        return;
    connection->is_reading = wanted;
    if (!wanted)
        uv_read_stop(&connection->stream);
    else if (uv_read_start(&connection->stream, on_allocate, on_read) != 0)
        close_now(connection);
}

/* ---- Writing ---- */

static void on_written(uv_write_t *write, int status)
{
    struct connection *connection = write->handle->data;
    for (; connection->calls_in_write > 0; connection->calls_in_write--)
        pipeline_pop(&connection->pipeline);
    if (status < 0)
        close_now(connection);
    wake(connection);
}

/* Sends the replies that are done and have none unfinished before them, in one write. */
static void write_replies(struct connection *connection)
{
    uv_buf_t pieces[MAX_WRITE_PIECES];
    unsigned count = 0;
    size_t calls = 0;
    const struct call *call = connection->pipeline.first;
    for (; call && call->state == CALL_DONE && call->reply.line && count + 2 <= MAX_WRITE_PIECES;
         call = call->later, calls++) {
        const struct reply *reply = &call->reply;
        pieces[count++] = (uv_buf_t){.base = reply->line, .len = reply->line_size};
        if (reply->attachment)
            pieces[count++] = (uv_buf_t){.base = reply->attachment, .len = reply->attachment_size};
    }

    int error = count > 0
                    ? uv_write(&connection->write, &connection->stream, pieces, count, on_written)
                    : 0;
    /* libuv 1.44 counts a write that it had no memory for, so its loop could never end. */
    if (error == UV_ENOMEM) {
        log_error(
            "out of memory for sending a reply; stopping, with everything acknowledged stored");
        _Exit(EXIT_FAILURE);
    }
    if (count > 0 && !error) {
        connection->calls_in_write = calls;
        connection->since = uv_now(connection->handle.loop);
    } else if (count > 0 || (call && call->state == CALL_DONE)) {
        /* A reply that could not be made or sent: closing tells the client that it cannot know. */
        close_now(connection);
    }
}

/* ---- The connection's task ---- */

static void shut_down(struct connection *connection)
{
    if (connection->intake.at_end ||
        uv_shutdown(&connection->shutdown, &connection->stream, NULL) != 0) {
        close_now(connection);
        return;
    }
    connection->state = LINGERING;
    connection->since = uv_now(connection->handle.loop);
    intake_release(&connection->intake);
    set_reading(connection, true);
}

static void advance(struct task *task)
{
    struct connection *connection = OWNER(task, struct connection, task);
    struct intake *intake = &connection->intake;
    if (connection->state == CLOSED) {
        free_when_unused(connection);
        return;
    }
    if (connection->state != OPEN)
        return;

    intake_pump(intake);
    dispatch(connection->connections->sessions, &connection->pipeline);
    set_reading(connection, intake->wants_bytes);
    if (connection->state == OPEN && connection->calls_in_write == 0)
        write_replies(connection);
    if (connection->state == OPEN && intake->is_over && !intake->decode &&
        connection->pipeline.count == 0)
        shut_down(connection);
}

/* ---- Deadlines ---- */

/* Bytes of replies that have not reached the peer, whether libuv or the kernel has them. */
static size_t count_unsent(const struct connection *connection)
{
    int descriptor, in_kernel;
    if (uv_fileno(&connection->handle, &descriptor) != 0 ||
        ioctl(descriptor, SIOCOUTQ, &in_kernel) != 0)
        in_kernel = 0;
    return uv_stream_get_write_queue_size(&connection->stream) + (size_t)in_kernel;
}

static uint64_t time_without_progress(struct connection *connection, uint64_t now)
{
    size_t unsent = count_unsent(connection);
    if (unsent != connection->unsent)
        connection->since = now;
    connection->unsent = unsent;
    return now - connection->since;
}

static void check_deadlines(struct connection *connection, uint64_t now)
{
    if (connection->state == LINGERING) {
        uint64_t waited = time_without_progress(connection, now);
        if (waited > (connection->unsent > 0 ? STALL_MILLISECONDS : LINGER_MILLISECONDS))
            close_now(connection);
    } else if (connection->calls_in_write > 0 &&
               time_without_progress(connection, now) > STALL_MILLISECONDS &&
               (connection->connections->is_stopping ||
                memory_is_tight(&connection->pipeline.runtime->memory))) {
        log_warning("closed a connection whose peer was not reading its replies");
        close_now(connection);
    } else {
        intake_check_time(&connection->intake);
    }
}

static void on_tick(uv_timer_t *clock)
{
    struct connections *connections = OWNER(clock, struct connections, clock);
    for (struct connection *one = TAILQ_FIRST(&connections->all), *next; one; one = next) {
        next = TAILQ_NEXT(one, link);
        check_deadlines(one, uv_now(clock->loop));
    }
}

/* ---- All connections ---- */

void connections_init(struct connections *connections, struct sessions *sessions,
                      const struct access_policy *policy, size_t limit)
{
    *connections = (struct connections){.sessions = sessions, .policy = *policy, .limit = limit};
    TAILQ_INIT(&connections->all);
    uv_timer_init(&sessions->runtime->loop, &connections->clock);
    uv_timer_start(&connections->clock, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
    uv_unref((uv_handle_t *)&connections->clock);
}

/* Peers that are not admitted, or have had all their replies, make way for a new client. */
static bool displace_one(struct connections *connections, const struct connection *newcomer)
{
    struct connection *connection;
    TAILQ_FOREACH (connection, &connections->all, link)
        if (connection != newcomer &&
            (connection->state == LINGERING || !connection->intake.is_trusted)) {
            close_now(connection);
            return true;
        }
    return false;
}

static void enforce_limit(struct connections *connections, struct connection *newcomer)
{
    while (connections->count > connections->limit && displace_one(connections, newcomer))
        continue;
    if (connections->count > connections->limit + SPARE_CONNECTIONS) {
        close_now(newcomer);
    } else if (connections->count > connections->limit) {
        struct fault fault;
        refuse(&fault, FAULT_OVERLOADED,
               "the daemon has its limit of %zu connections; try again, or raise --max-connections",
               connections->limit);
        intake_refuse_all(&newcomer->intake, &fault);
    }
}

static void admit(struct connections *connections, struct connection *newcomer)
{
    const struct access_policy *policy = &connections->policy;
    struct fault fault;
    int descriptor = -1;
    uv_fileno(&newcomer->handle, &descriptor);
    if (policy->token.is_required || local_users_admit(&policy->users, descriptor, &fault)) {
        enforce_limit(connections, newcomer);
    } else if (connections->count > connections->limit + SPARE_CONNECTIONS) {
        close_now(newcomer);
    } else {
        newcomer->intake.is_trusted = false;
        intake_refuse_all(&newcomer->intake, &fault);
    }
}

bool connections_accept(struct connections *connections, uv_stream_t *listener)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return false;
    connection->connections = connections;
    connection->task.run = advance;
    connection->pipeline =
        (struct pipeline){.runtime = connections->sessions->runtime, .owner = &connection->task};
    intake_init(&connection->intake, &connections->policy, &connection->pipeline);
    TAILQ_INSERT_TAIL(&connections->all, connection, link);
    connections->count++;

    if (listener->type == UV_TCP) {
        uv_tcp_init(listener->loop, &connection->tcp);
        uv_tcp_nodelay(&connection->tcp, 1);
        uv_tcp_keepalive(&connection->tcp, 1, KEEPALIVE_SECONDS);
    } else {
        uv_pipe_init(listener->loop, &connection->pipe, 0);
    }
    connection->handle.data = connection;
    if (uv_accept(listener, &connection->stream) == 0)
        admit(connections, connection);
    else
        close_now(connection);
    wake(connection);
    return true;
}

void connections_stop(struct connections *connections)
{
    connections->is_stopping = true;
    for (struct connection *one = TAILQ_FIRST(&connections->all), *next; one; one = next) {
        next = TAILQ_NEXT(one, link);
        if (one->state == OPEN && one->pipeline.count == 0 && intake_is_idle(&one->intake) &&
            count_unsent(one) == 0) {
            close_now(one);
        } else if (one->state == OPEN) {
            one->intake.is_over = true;
            set_reading(one, false);
            wake(one);
        }
    }
}
