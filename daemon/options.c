#include "daemon/options.h"

#include "daemon/machine.h"
#include "daemon/store/database.h"
#include "daemon/supervisor.h"
#include "lib/matlunch.h"

#include <argp.h>
#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>

enum key {
    PORT = 256,
    HOST,
    SOCKET,
    HTTP_PORT,
    TOKEN_FILE,
    GROUP,
    STATE_DIR,
    STORE,
    EPHEMERAL,
    THREADS,
    MAX_DIMENSION,
    MAX_MEMORY,
    MAX_CONNECTIONS,
    TIMEOUT,
    PARENT,
};

enum {
    DEFAULT_PORT = 7070,
    MOST_THREADS = 128,
    MOST_DIMENSION = 32000, /* dsyevd's workspace is counted in 32 bits */
};

static const struct argp_option FLAGS[] = {
    {NULL, 0, NULL, 0, "Listening:", 1},
    {"port", PORT, "N", 0,
     "TCP port (default 7070, or none if systemd hands over sockets); 0 picks a free one", 0},
    {"host", HOST, "ADDR", 0,
     "address to listen on (default 127.0.0.1); beyond loopback it needs --token-file", 0},
    {"socket", SOCKET, "PATH", 0,
     "listen on a Unix socket, mode 0600 (0660 with --group), and on TCP only if --port or --host "
     "is given too",
     0},
    {"http-port", HTTP_PORT, "N", 0,
     "serve /healthz, /metrics and a dashboard, read-only, on this port of --host (default: off); "
     "0 picks a free one",
     0},
    {"token-file", TOKEN_FILE, "FILE", 0,
     "every connection must begin with auth and this token (default: the systemd credential "
     "matlunch.token, if there is one)",
     0},
    {"group", GROUP, "NAME", 0,
     "without a token, serve this group's members too (default: only this user and root)", 0},
    {NULL, 0, NULL, 0, "Storage:", 2},
    {"state-dir", STATE_DIR, "DIR", 0,
     "where sessions are stored (default $STATE_DIRECTORY, else $XDG_STATE_HOME/matlunch, else "
     "~/.local/state/matlunch)",
     0},
    {"store", STORE, "URL", 0,
     "share sessions with other daemons in PostgreSQL, at postgresql://user@host/database", 0},
    {"ephemeral", EPHEMERAL, NULL, 0, "store nothing", 0},
    {NULL, 0, NULL, 0, "Limits:", 3},
    {"threads", THREADS, "N", 0, "worker threads (default: one for each core)", 0},
    {"max-dimension", MAX_DIMENSION, "N", 0, "largest n of a new matrix session (default 4096)", 0},
    {"max-memory", MAX_MEMORY, "SIZE", 0,
     "for sessions and buffers together, such as 512M or 4G (default: half of the RAM or of the "
     "cgroup's limit)",
     0},
    {"max-connections", MAX_CONNECTIONS, "N", 0, "open at once (default 10000)", 0},
    {"timeout", TIMEOUT, "SECONDS", 0,
     "to authenticate, or to finish a request once begun (default 30)", 0},
    {"parent", PARENT, "PID", 0,
     "stop when this process, which started the daemon, has gone, and remove the folder of "
     "--socket if that is then empty",
     0},
    {NULL, 0, NULL, 0, "Information:", -1},
    {0},
};

static const char *flag_name(int key)
{
    const struct argp_option *flag = FLAGS;
    while (flag->key != key)
        flag++;
    return flag->name;
}

static size_t parse_count(struct argp_state *state, int key, const char *text, size_t least,
                          size_t most)
{
    char *end;
    unsigned long long count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || count < least || count > most)
        argp_error(state, "--%s takes a whole number from %zu to %zu, not '%s'", flag_name(key),
                   least, most, text);
    return (size_t)count;
}

/* K, M, G and T are powers of 1024, whether written as M, MB or MiB. */
static size_t parse_size(struct argp_state *state, const char *text)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes *= (double)(1ULL << 10 * (unit - units + 1));
        end++;
    }
    bool has_plain_end = !*end || strcasecmp(end, "B") == 0 || strcasecmp(end, "iB") == 0;
    if (!has_plain_end || !(bytes >= 1 << 20 && bytes <= (double)(SIZE_MAX / 16)))
        argp_error(state, "--max-memory takes a size of at least 1M, such as 512M or 4G, not '%s'",
                   text);
    return (size_t)bytes;
}

static double parse_seconds(struct argp_state *state, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.1 && seconds <= 1e6))
        argp_error(state, "--timeout takes from 0.1 to 1000000 seconds, not '%s'", text);
    return seconds;
}

static struct local_users parse_group(struct argp_state *state, const char *name)
{
    const struct group *group = getgrnam(name);
    if (!group)
        argp_error(state, "there is no group '%s'; root can make it with groupadd", name);
    return (struct local_users){name, group ? group->gr_gid : 0};
}

static void set_state_dir(struct argp_state *state, const char *base, const char *rest)
{
    struct options *options = state->input;
    if (!*base || snprintf(options->state_dir, PATH_MAX, "%s%s", base, rest) >= PATH_MAX)
        argp_error(state, "the state directory's path is empty or too long");
}

static void find_state_dir(struct argp_state *state)
{
    static const struct {
        const char *variable, *rest;
    } places[] = {
        {"STATE_DIRECTORY", ""},
        {"XDG_STATE_HOME", "/matlunch"},
        {"HOME", "/.local/state/matlunch"},
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *base = getenv(places[i].variable);
        if (base && *base) {
            set_state_dir(state, base, places[i].rest);
            return;
        }
    }
    argp_error(state, "HOME is not set, so give --state-dir or --ephemeral");
}

static void finish_options(struct argp_state *state)
{
    struct options *options = state->input;
    if (options->port < 0 && supervisor_socket(SOCKET_FOR_PROTOCOL, 0) < 0 &&
        (options->host || !options->socket_path))
        options->port = DEFAULT_PORT;
    if (!options->host)
        options->host = "127.0.0.1";
    int places = options->is_ephemeral + (*options->state_dir != 0) + (options->store_url != NULL);
    if (places > 1)
        argp_error(state, "--ephemeral, --state-dir and --store cannot go with each other");
    if (places == 0)
        find_state_dir(state);
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case PORT:
        options->port = (int)parse_count(state, key, text, 0, 65535);
        return 0;
    case HTTP_PORT:
        options->http_port = (int)parse_count(state, key, text, 0, 65535);
        return 0;
    case HOST:
        options->host = text;
        return 0;
    case SOCKET:
        options->socket_path = text;
        return 0;
    case TOKEN_FILE:
        options->token_file = text;
        return 0;
    case GROUP:
        options->users = parse_group(state, text);
        return 0;
    case STATE_DIR:
        set_state_dir(state, text, "");
        return 0;
    case STORE:
        options->store_url = text;
        if (database_url_mistake(text))
            argp_error(state, "--store %s", database_url_mistake(text));
        return 0;
    case EPHEMERAL:
        options->is_ephemeral = true;
        return 0;
    case THREADS:
        options->threads = parse_count(state, key, text, 1, MOST_THREADS);
        return 0;
    case MAX_DIMENSION:
        options->max_dimension = parse_count(state, key, text, 2, MOST_DIMENSION);
        return 0;
    case MAX_MEMORY:
        options->max_memory = parse_size(state, text);
        return 0;
    case MAX_CONNECTIONS:
        options->max_connections = parse_count(state, key, text, 1, 1000000);
        return 0;
    case TIMEOUT:
        options->timeout = parse_seconds(state, text);
        return 0;
    case PARENT:
        options->parent = (pid_t)parse_count(state, key, text, 1, INT_MAX);
        return 0;
    case ARGP_KEY_END:
        finish_options(state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

void options_parse(struct options *options, int argc, char **argv)
{
    size_t cores = machine_cores();
    *options = (struct options){
        .port = -1,
        .http_port = -1,
        .token_file = supervisor_token_file(),
        .threads = cores < MOST_THREADS ? cores : MOST_THREADS,
        .max_dimension = 4096,
        .max_memory = machine_memory() / 2,
        .max_connections = 10000,
        .timeout = 30,
    };
    static const struct argp parser = {
        .options = FLAGS,
        .parser = parse_flag,
        .doc = "Serve online learners with matrices, as JSON lines over a socket.",
    };
    argp_program_version = "matlunchd " MATLUNCH_VERSION;
    argp_err_exit_status = 2;
    argp_parse(&parser, argc, argv, 0, NULL, options);
}
