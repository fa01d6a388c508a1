#include "daemon/net/listener.h"

#include "daemon/net/address.h"
#include "daemon/runtime/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum {
    RETRY_MILLISECONDS = 10
};

struct listener {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    bool is_paused; /* by libuv, until the connection that it holds is accepted */
    SLIST_ENTRY(listener) link;
};

static void retry_paused(uv_timer_t *timer);

static void accept_or_pause(struct listeners *listeners, struct listener *listener)
{
    listener->is_paused = !connections_accept(listeners->connections, &listener->stream);
    if (listener->is_paused)
        uv_timer_start(&listeners->retry, retry_paused, RETRY_MILLISECONDS, 0);
}

static void retry_paused(uv_timer_t *timer)
{
    struct listeners *listeners = OWNER(timer, struct listeners, retry);
    struct listener *listener;
    SLIST_FOREACH (listener, &listeners->all, link)
        if (listener->is_paused)
            accept_or_pause(listeners, listener);
}

static void on_connection(uv_stream_t *stream, int status)
{
    if (status == 0)
        accept_or_pause(stream->data, OWNER(stream, struct listener, stream));
    else
        log_warning("cannot accept a connection: %s", uv_strerror(status));
}

void listeners_init(struct listeners *listeners, struct connections *connections)
{
    *listeners = (struct listeners){.connections = connections};
    uv_timer_init(&connections->sessions->runtime->loop, &listeners->retry);
}

static struct listener *add_listener(struct listeners *listeners, uv_handle_type type)
{
    uv_loop_t *loop = &listeners->connections->sessions->runtime->loop;
    struct listener *listener = calloc(1, sizeof *listener);
    if (!listener) {
        log_error("out of memory");
        return NULL;
    }
    if (type == UV_TCP)
        uv_tcp_init(loop, &listener->tcp);
    else
        uv_pipe_init(loop, &listener->pipe, 0);
    listener->handle.data = listeners;
    SLIST_INSERT_HEAD(&listeners->all, listener, link);
    return listener;
}

/* The first of each kind is kept, so that the dashboard can say how to connect. */
static void note_port(struct connections *connections, const struct address *address)
{
    if (connections->tcp_address.any.sa_family == AF_UNSPEC)
        connections->tcp_address = *address;
}

static void note_path(struct connections *connections, const struct sockaddr_un *address)
{
    if (!*connections->socket_path)
        memcpy(connections->socket_path, address->sun_path, sizeof address->sun_path);
}

bool listen_on_port(struct listeners *listeners, const char *host, int port)
{
    struct address address;
    if (!address_resolve(&address, host, port))
        return false;
    if (!address_is_loopback(&address) && !listeners->connections->policy.token.is_required)
        return log_error("--host %s lets other machines connect, so it needs --token-file", host);
    struct listener *listener = add_listener(listeners, UV_TCP);
    if (!listener)
        return false;

    int error = uv_tcp_bind(&listener->tcp, &address.any, 0);
    if (!error)
        error = uv_listen(&listener->stream, SOMAXCONN, on_connection);
    if (!error)
        error = uv_tcp_getsockname(&listener->tcp, &address.any, &(int){sizeof address});
    if (error)
        return log_error("cannot listen on %s: %s; choose another with %s",
                         address_text(&address).text, uv_strerror(error),
                         error == UV_EADDRNOTAVAIL ? "--host" : "--port (0 picks a free one)");
    note_port(listeners->connections, &address);
    log_info("listening on %s", address_text(&address).text);
    return true;
}

/* A killed daemon leaves its socket behind. Anything else at the path is left alone. */
static void remove_if_stale(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return;
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

bool listen_on_path(struct listeners *listeners, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return log_error("the path of a socket is at most %zu bytes; choose a shorter --socket",
                         sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path) + 1);
    remove_if_stale(&address);
    struct listener *listener = add_listener(listeners, UV_NAMED_PIPE);
    if (!listener)
        return false;

    /* The umask keeps others out from the bind until the chmod. */
    const struct local_users *users = &listeners->connections->policy.users;
    int error = uv_pipe_bind(&listener->pipe, path);
    if (!error && users->group_name && lchown(path, (uid_t)-1, users->group) != 0)
        return log_error("cannot give %s to the group %s: %s; the daemon's user must be a member",
                         path, users->group_name, strerror(errno));
    if (!error && chmod(path, users->group_name ? 0660 : 0600) != 0)
        error = uv_translate_sys_error(errno);
    if (!error)
        error = uv_listen(&listener->stream, SOMAXCONN, on_connection);
    if (error)
        return log_error("cannot listen on %s: %s; choose another --socket", path,
                         error == UV_EACCES ? "its directory is missing or not writable"
                                            : uv_strerror(error));
    note_path(listeners->connections, &address);
    log_info("listening on %s", path);
    return true;
}

static bool adopt(struct listeners *listeners, uv_handle_type type, int descriptor,
                  const char *name)
{
    /* Left to itself, libuv would listen on a socket that was not yet listening. */
    if (sd_is_socket(descriptor, AF_UNSPEC, SOCK_STREAM, true) <= 0)
        return log_error("the inherited socket %s is not a listening stream; use ListenStream= "
                         "and Accept=no in matlunchd.socket",
                         name);
    struct listener *listener = add_listener(listeners, type);
    if (!listener)
        return false;

    int error = type == UV_TCP ? uv_tcp_open(&listener->tcp, descriptor)
                               : uv_pipe_open(&listener->pipe, descriptor);
    if (!error)
        error = uv_listen(&listener->stream, SOMAXCONN, on_connection);
    if (error)
        return log_error("cannot listen on the inherited socket %s: %s", name, uv_strerror(error));
    log_info("listening on %s", name);
    return true;
}

static bool adopt_port(struct listeners *listeners, int descriptor, const struct address *address)
{
    if (!address_is_loopback(address) && !listeners->connections->policy.token.is_required)
        return log_error("the inherited socket %s lets other machines connect, so it needs a token "
                         "in /etc/credstore/matlunch.token or --token-file",
                         address_text(address).text);
    note_port(listeners->connections, address);
    return adopt(listeners, UV_TCP, descriptor, address_text(address).text);
}

bool listen_on_inherited(struct listeners *listeners, int descriptor)
{
    union {
        struct address inet;
        struct sockaddr_un local;
        struct sockaddr_storage room; /* longer than both, so that a path ends in a zero */
    } bound = {.room = {0}};
    getsockname(descriptor, &bound.inet.any, &(socklen_t){sizeof bound});
    switch (bound.room.ss_family) {
    case AF_INET:
    case AF_INET6:
        return adopt_port(listeners, descriptor, &bound.inet);
    case AF_UNIX:
        note_path(listeners->connections, &bound.local);
        if (!bound.local.sun_path[0])
            bound.local.sun_path[0] = '@'; /* as systemd writes an abstract name */
        return adopt(listeners, UV_NAMED_PIPE, descriptor, bound.local.sun_path);
    default:
        return log_error("inherited descriptor %d is neither a TCP nor a Unix socket; use "
                         "ListenStream= in matlunchd.socket",
                         descriptor);
    }
}

static void free_listener(uv_handle_t *handle)
{
    free(handle);
}

void listeners_close(struct listeners *listeners)
{
    for (struct listener *listener; (listener = SLIST_FIRST(&listeners->all));) {
        SLIST_REMOVE_HEAD(&listeners->all, link);
        uv_close(&listener->handle, free_listener);
    }
}
