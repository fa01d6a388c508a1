/* matlunchd: puts the parts together, runs the loop, and takes them apart again. */
#include "daemon/blas.h"
#include "daemon/http/http.h"
#include "daemon/machine.h"
#include "daemon/net/listener.h"
#include "daemon/options.h"
#include "daemon/runtime/log.h"
#include "daemon/supervisor.h"
#include "protocol/snapshot.h"

#include <cblas.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OTHER_DESCRIPTORS = 64 + SPARE_CONNECTIONS, /* for the database, the listeners and libuv */
    PARENT_MILLISECONDS = 200,
};

struct server {
    struct runtime runtime;
    struct store *store;
    struct sessions sessions;
    struct connections connections;
    struct listeners listeners;
    struct http http;
    uv_signal_t stop_signals[2];
    uv_timer_t watchdog;
    pid_t parent;
    uv_timer_t parent_clock;
};

/* If 0, 1 or 2 were left closed, a socket or file would get that number, and perhaps the log. */
static void fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

static bool prepare_process(void)
{
    fill_closed_streams();
    umask(077);
    /* Both become errors of the write that caused them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    json_object_seed(0);
    return sodium_init() >= 0 || log_error("cannot start libsodium");
}

/* The loop ends by itself once the listeners and connections have gone. */
static void stop(struct server *server)
{
    log_info("stopping once the requests already read are answered");
    supervisor_tell_stopping();
    listeners_close(&server->listeners);
    connections_stop(&server->connections);
}

static void on_stop_signal(uv_signal_t *handle, int number)
{
    struct server *server = handle->data;
    if (server->connections.is_stopping) {
        log_warning("stopping at once; everything acknowledged is stored");
        _Exit(128 + number);
    }
    stop(server);
}

static void watch_signals(struct server *server)
{
    const int numbers[] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < 2; i++) {
        uv_signal_t *handle = &server->stop_signals[i];
        uv_signal_init(&server->runtime.loop, handle);
        handle->data = server;
        uv_signal_start(handle, on_stop_signal, numbers[i]);
        uv_unref((uv_handle_t *)handle);
    }
}

static void check_parent(uv_timer_t *clock)
{
    struct server *server = OWNER(clock, struct server, parent_clock);
    if (getppid() != server->parent && !server->connections.is_stopping) {
        log_info("process %d is no longer the parent", server->parent);
        stop(server);
    }
}

/* PR_SET_PDEATHSIG would fire when the thread that started the daemon ends, not its process. */
static void watch_parent(struct server *server, pid_t parent)
{
    server->parent = parent;
    uv_timer_init(&server->runtime.loop, &server->parent_clock);
    uv_timer_start(&server->parent_clock, check_parent, 0, PARENT_MILLISECONDS);
    uv_unref((uv_handle_t *)&server->parent_clock);
}

static bool open_store(struct server *server, const struct options *options)
{
    if (options->is_ephemeral) {
        log_info("nothing is stored: sessions end with this process");
        return true;
    }
    struct database *database = options->store_url ? database_open_postgres(options->store_url)
                                                   : database_open_sqlite(options->state_dir);
    server->store = database ? store_open(&server->runtime.loop, database) : NULL;
    return server->store != NULL;
}

static size_t connection_limit(const struct options *options)
{
    size_t others = OTHER_DESCRIPTORS + (options->http_port >= 0 ? HTTP_CONNECTIONS : 0);
    for (size_t i = 0; supervisor_socket(SOCKET_FOR_HTTP, i) >= 0; i++)
        others += HTTP_CONNECTIONS;
    size_t wanted = options->max_connections;
    size_t descriptors = machine_claim_descriptors(wanted + others);
    size_t limit = descriptors > others ? descriptors - others : 1;
    if (limit < wanted)
        log_warning("the limit on open files allows only %zu connections", limit);
    return limit;
}

static bool start_http(struct server *server, const struct options *options)
{
    if (options->http_port >= 0 && supervisor_socket(SOCKET_FOR_HTTP, 0) >= 0)
        return log_error("systemd has handed over a socket for HTTP, so leave out --http-port");
    for (int i = 0, inherited; (inherited = supervisor_socket(SOCKET_FOR_HTTP, i)) >= 0; i++)
        if (!http_adopt(&server->http, &server->connections, options->host, inherited))
            return false;
    return options->http_port < 0 ||
           http_listen(&server->http, &server->connections, options->host, options->http_port);
}

static bool start_listening(struct listeners *listeners, const struct options *options)
{
    for (int i = 0, inherited; (inherited = supervisor_socket(SOCKET_FOR_PROTOCOL, i)) >= 0; i++)
        if (!listen_on_inherited(listeners, inherited))
            return false;
    return (!options->socket_path || listen_on_path(listeners, options->socket_path)) &&
           (options->port < 0 || listen_on_port(listeners, options->host, options->port));
}

static bool start(struct server *server, const struct options *options)
{
    struct access_policy policy = {
        .users = options->users,
        .max_attachment = snapshot_limit(options->max_dimension),
        .timeout = (uint64_t)(options->timeout * 1000),
    };
    watch_signals(server);
    if (options->parent)
        watch_parent(server, options->parent);
    if ((options->token_file && !token_read(&policy.token, options->token_file)) ||
        !open_store(server, options))
        return false;
    sessions_init(&server->sessions, &server->runtime, server->store, options->max_dimension);
    connections_init(&server->connections, &server->sessions, &policy, connection_limit(options));

    listeners_init(&server->listeners, &server->connections);
    return start_http(server, options) && start_listening(&server->listeners, options);
}

static void close_server(struct server *server)
{
    listeners_close(&server->listeners);
    http_close(&server->http);
    sessions_clear(&server->sessions);
    if (server->store)
        store_close(server->store);
    runtime_close(&server->runtime);
}

/* A parent that made a private folder for the socket cannot remove it after being killed. */
static void remove_socket_folder(const char *socket_path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", socket_path);
    rmdir(dirname(copy));
}

int main(int argc, char **argv)
{
    struct options options;
    options_parse(&options, argc, argv);
    struct server server = {0};
    if (!prepare_process() || !blas_prepare(&options.threads))
        return EXIT_FAILURE;
    log_info("version %s, %zu worker%s, at most %zu MiB, OpenBLAS kernels for %s", MATLUNCH_VERSION,
             options.threads, options.threads == 1 ? "" : "s", options.max_memory >> 20,
             openblas_get_corename());
    if (!runtime_open(&server.runtime, options.threads, options.max_memory))
        return EXIT_FAILURE;

    bool has_started = start(&server, &options);
    if (has_started) {
        supervisor_tell_ready(&server.runtime.loop, &server.watchdog);
        uv_run(&server.runtime.loop, UV_RUN_DEFAULT);
    }
    close_server(&server);
    if (options.parent && getppid() != options.parent && options.socket_path)
        remove_socket_folder(options.socket_path);
    return has_started ? EXIT_SUCCESS : EXIT_FAILURE;
}
