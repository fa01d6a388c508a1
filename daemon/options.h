/* The command line, with every default filled in. */
#ifndef DAEMON_OPTIONS_H
#define DAEMON_OPTIONS_H

#include "daemon/net/local_users.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct options {
    const char *host;
    int port;      /* -1 for no TCP */
    int http_port; /* -1 for no HTTP */
    const char *socket_path;
    const char *token_file;
    struct local_users users;
    bool is_ephemeral;
    const char *store_url; /* NULL for SQLite in the state directory */
    char state_dir[PATH_MAX];
    pid_t parent; /* 0 to outlive it */
    size_t threads;
    size_t max_dimension;
    size_t max_memory;
    size_t max_connections;
    double timeout; /* seconds */
};

/* Exits after --help or --version, and with status 2 after a mistake. */
void options_parse(struct options *options, int argc, char **argv);

#endif
