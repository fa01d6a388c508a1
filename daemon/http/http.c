#include "daemon/http/http.h"

#include "daemon/net/address.h"
#include "daemon/runtime/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_VISITORS = 64, /* the other HTTP_CONNECTIONS are for those displaced and not yet closed */
    MOST_WAITING = MOST_VISITORS / 2,
    CONNECTION_MEMORY = 32 << 10,
};

/* ---- Visitors: one for each connection ---- */

struct visitor {
    struct MHD_Connection *connection;
    struct visitors *list; /* NULL once displaced */
    TAILQ_ENTRY(visitor) link;
};

static void move_visitor(struct http *http, struct visitor *visitor, struct visitors *list)
{
    if (visitor->list) {
        TAILQ_REMOVE(visitor->list, visitor, link);
        http->count--;
        http->waiting_count -= visitor->list == &http->waiting;
    }
    visitor->list = list;
    if (list) {
        TAILQ_INSERT_TAIL(list, visitor, link);
        http->count++;
        http->waiting_count += list == &http->waiting;
    }
}

/* Idle or dawdling connections must not keep out a health check. */
static void displace_oldest(struct http *http)
{
    struct visitor *oldest = TAILQ_FIRST(&http->idle);
    move_visitor(http, oldest, NULL);
    shutdown(
        MHD_get_connection_info(oldest->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        SHUT_RDWR);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http *http = context;
    struct visitor *visitor = *slot;
    if (event == MHD_CONNECTION_NOTIFY_STARTED && (visitor = malloc(sizeof *visitor))) {
        if (http->count == MOST_VISITORS)
            displace_oldest(http);
        *visitor = (struct visitor){.connection = connection};
        move_visitor(http, visitor, &http->idle);
        *slot = visitor;
    } else if (visitor) {
        move_visitor(http, visitor, NULL);
        free(visitor);
    }
}

/* Called after the headers, for each piece of a body, at the end, and again after each wait. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_size, void **has_begun)
{
    (void)version, (void)body;
    struct http *http = context;
    struct visitor *visitor =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct visit visit = {connection, method, path, .may_wait = http->waiting_count < MOST_WAITING};
    if (!visitor || !visitor->list || *body_size > 0)
        return MHD_NO;
    /* An answer before the end of the request would close the connection. */
    if (!*has_begun && visit_only_reads(&visit)) {
        *has_begun = visitor;
        return MHD_YES;
    }

    enum MHD_Result result = site_answer(&http->site, &visit);
    move_visitor(http, visitor, visit.must_wait ? &http->waiting : &http->idle);
    if (visit.must_wait)
        MHD_suspend_connection(connection);
    return result;
}

/* ---- Driving the library ---- */

static void on_timeout(uv_timer_t *timer);

static void run(struct http_port *port)
{
    MHD_run(port->daemon);
    MHD_UNSIGNED_LONG_LONG milliseconds;
    /* libuv would repeat a timer of 0 without looking at its sockets in between. */
    if (MHD_get_timeout(port->daemon, &milliseconds) == MHD_YES)
        uv_timer_start(&port->timer, on_timeout, milliseconds > 0 ? milliseconds : 1, 0);
    else
        uv_timer_stop(&port->timer);
}

static void on_timeout(uv_timer_t *timer)
{
    run(OWNER(timer, struct http_port, timer));
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    run(OWNER(poll, struct http_port, poll));
}

/* Those whose view is still pending will be suspended again. */
static void on_view_ready(struct task *task)
{
    struct http *http = OWNER(task, struct http, task);
    for (struct visitor *visitor; (visitor = TAILQ_FIRST(&http->waiting));) {
        move_visitor(http, visitor, &http->idle);
        MHD_resume_connection(visitor->connection);
    }
    for (size_t i = 0; i < http->port_count; i++)
        run(&http->ports[i]);
}

static bool join_loop(struct http_port *port, uv_loop_t *loop)
{
    int epoll = MHD_get_daemon_info(port->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int error = uv_poll_init(loop, &port->poll, epoll);
    if (error)
        return log_error("cannot watch the HTTP port: %s", uv_strerror(error));
    uv_poll_start(&port->poll, UV_READABLE, on_readable);
    uv_timer_init(loop, &port->timer);
    uv_unref((uv_handle_t *)&port->poll);
    uv_unref((uv_handle_t *)&port->timer);
    return true;
}

/* ---- Starting and closing ---- */

static void init_site(struct http *http, const struct connections *connections, const char *host)
{
    TAILQ_INIT(&http->idle);
    TAILQ_INIT(&http->waiting);
    http->task.run = on_view_ready;
    http->site.connections = connections;
    http->site.host = host;
    http->site.started = (double)time(NULL);
    views_init(&http->site.views, connections->sessions, &http->task);
}

static bool add_port(struct http *http, int listening_socket)
{
    if (http->port_count == MAX_HTTP_PORTS)
        return log_error("HTTP can be served on at most %d sockets", MAX_HTTP_PORTS);
    const struct connections *connections = http->site.connections;
    unsigned idle_seconds = (unsigned)((connections->policy.timeout + 999) / 1000);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listening_socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, HTTP_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http},
        {MHD_OPTION_END, 0, NULL},
    };
    struct http_port *port = &http->ports[http->port_count];
    port->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                                    on_request, http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!port->daemon)
        return log_error("cannot start the HTTP server: out of memory or descriptors");
    http->port_count++;
    return join_loop(port, &connections->sessions->runtime->loop);
}

bool http_adopt(struct http *http, const struct connections *connections, const char *host,
                int listening_socket)
{
    struct address address = {0};
    if (getsockname(listening_socket, &address.any, &(socklen_t){sizeof address}) != 0 ||
        (address.any.sa_family != AF_INET && address.any.sa_family != AF_INET6))
        return log_error("the socket for HTTP must be a TCP socket");
    if (!address_is_loopback(&address) && !connections->policy.token.is_required)
        return log_error("HTTP on %s lets other machines connect, so it needs --token-file",
                         address_text(&address).text);
    if (http->port_count == 0)
        init_site(http, connections, host);
    if (!add_port(http, listening_socket))
        return false;
    log_info("dashboard on http://%s/", address_text(&address).text);
    return true;
}

bool http_listen(struct http *http, const struct connections *connections, const char *host,
                 int port)
{
    struct address address;
    if (!address_resolve(&address, host, port))
        return false;
    int listening_socket = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listening_socket < 0 ||
        setsockopt(listening_socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listening_socket, &address.any, sizeof address) != 0 ||
        listen(listening_socket, SOMAXCONN) != 0)
        return log_error("cannot serve HTTP on %s: %s; choose another --http-port (0 picks a free "
                         "one)",
                         address_text(&address).text, strerror(errno));
    return http_adopt(http, connections, host, listening_socket);
}

void http_close(struct http *http)
{
    for (size_t i = 0; i < http->port_count; i++) {
        struct http_port *port = &http->ports[i];
        if (uv_is_active((uv_handle_t *)&port->poll))
            uv_poll_stop(&port->poll);
        MHD_stop_daemon(port->daemon);
    }
    if (http->port_count > 0)
        views_clear(&http->site.views);
}
