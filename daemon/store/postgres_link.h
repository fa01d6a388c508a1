/* One connection to PostgreSQL. Statements are pipelined, and no wait is without a deadline. */
#ifndef STORE_POSTGRES_LINK_H
#define STORE_POSTGRES_LINK_H

#include "daemon/store/database.h"

#include <libpq-fe.h>

enum {
    MAX_AWAITED = 1024
};

/* What to do with the result of a command that has been sent. */
struct awaited {
    bool (*on_row)(void *context, const struct value *columns);
    void *context;
    int64_t *changed;
    bool *is_prepared; /* cleared if the command fails */
};

/* A call that fails explains itself in `database`, and leaves nothing awaited. */
struct postgres_link {
    struct database database;
    const char *url;
    PGconn *connection;    /* NULL while the database is unreachable */
    bool has_long_timeout; /* the server may be silent for an hour, and not just seconds */
    bool is_prepared[MAX_STATEMENTS];
    struct awaited awaited[MAX_AWAITED];
    size_t awaited_count;
};

static inline struct postgres_link *link_of(struct database *database)
{
    return (struct postgres_link *)database;
}

/* Takes a connection that libpq has made or failed to make. */
bool postgres_link_open(struct postgres_link *link, PGconn *connection);

/* Hangs up, and marks the database as unreachable. The server rolls back what is unfinished. */
void postgres_link_close(struct postgres_link *link);

/* Each starts a statement. The second is for one that has no parameters and is not prepared. */
bool postgres_link_run(struct database *database, const struct query *query);
bool postgres_link_run_once(struct postgres_link *link, const struct query *query);

/* Waits for every statement that has been started. */
bool postgres_link_flush(struct database *database);

#endif
