/* matlunchd: puts the parts together, runs the loop, and takes them apart again. */
#include "daemon/http/http.h"
#include "daemon/machine.h"
#include "daemon/net/listener.h"
#include "daemon/options.h"
#include "daemon/runtime/log.h"
#include "daemon/supervisor.h"
#include "protocol/snapshot.h"

#include <cblas.h>
#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* For the database, the listeners and libuv. */
enum {
    OTHER_DESCRIPTORS = 64 + SPARE_CONNECTIONS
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
};

/* Or libuv's descriptors would take those numbers, and the log be written into one of them. */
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
    /* Sessions run side by side, each on one core. */
    openblas_set_num_threads(1);
    json_object_seed(0);
    return sodium_init() >= 0 || log_error("cannot start libsodium");
}

/* The loop ends by itself once the listeners and connections have gone. */
static void on_stop_signal(uv_signal_t *handle, int number)
{
    struct server *server = handle->data;
    if (server->connections.is_stopping) {
        log_warning("stopping at once; everything acknowledged is stored");
        _Exit(128 + number);
    }
    log_info("stopping once the requests already read are answered");
    supervisor_tell_stopping();
    listeners_close(&server->listeners);
    connections_stop(&server->connections);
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
    bool has_http = options->http_port >= 0 || supervisor_http_socket() >= 0;
    size_t others = OTHER_DESCRIPTORS + (has_http ? HTTP_CONNECTIONS : 0);
    size_t wanted = options->max_connections;
    size_t descriptors = machine_claim_descriptors(wanted + others);
    size_t limit = descriptors > others ? descriptors - others : 1;
    if (limit < wanted)
        log_warning("the limit on open files allows only %zu connections", limit);
    return limit;
}

static bool start_http(struct server *server, const struct options *options)
{
    int inherited = supervisor_http_socket();
    if (inherited >= 0 && options->http_port >= 0)
        return log_error("systemd has handed over a socket for HTTP, so leave out --http-port");
    if (inherited >= 0)
        return http_adopt(&server->http, &server->connections, options->host, inherited);
    return options->http_port < 0 ||
           http_listen(&server->http, &server->connections, options->host, options->http_port);
}

static bool start(struct server *server, const struct options *options)
{
    struct door_policy policy = {
        .max_attachment = snapshot_limit(options->max_dimension),
        .timeout = (uint64_t)(options->timeout * 1000),
    };
    watch_signals(server);
    if ((options->token_file && !token_read(&policy.token, options->token_file)) ||
        !open_store(server, options))
        return false;
    sessions_init(&server->sessions, &server->runtime, server->store, options->max_dimension);
    connections_init(&server->connections, &server->sessions, &policy, connection_limit(options));

    listeners_init(&server->listeners, &server->connections);
    return start_http(server, options) && supervisor_adopt_sockets(&server->listeners) &&
           (!options->socket_path || listen_on_path(&server->listeners, options->socket_path)) &&
           (options->port < 0 || listen_on_port(&server->listeners, options->host, options->port));
}

static void dismantle(struct server *server)
{
    listeners_close(&server->listeners);
    http_close(&server->http);
    sessions_clear(&server->sessions);
    if (server->store)
        store_close(server->store);
    runtime_close(&server->runtime);
}

int main(int argc, char **argv)
{
    struct options options;
    options_parse(&options, argc, argv);
    struct server server = {0};
    if (!prepare_process() || !runtime_open(&server.runtime, options.threads, options.max_memory))
        return EXIT_FAILURE;
    log_info("version %s, %zu worker%s, at most %zu MiB, OpenBLAS kernels for %s", MATLUNCH_VERSION,
             options.threads, options.threads == 1 ? "" : "s", options.max_memory >> 20,
             openblas_get_corename());

    bool has_started = start(&server, &options);
    if (has_started) {
        supervisor_tell_ready(&server.runtime.loop, &server.watchdog);
        uv_run(&server.runtime.loop, UV_RUN_DEFAULT);
    }
    dismantle(&server);
    return has_started ? EXIT_SUCCESS : EXIT_FAILURE;
}
