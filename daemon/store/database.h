/* A connection to an SQL database. A driver knows how to run a statement; tables.c knows which. */
#ifndef STORE_DATABASE_H
#define STORE_DATABASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STORE_FORMAT = 2,
    MAX_STATEMENTS = 32,
    MAX_ERROR = 960,  /* bytes, enough for a sentence from each of several hosts */
    MAX_COLUMNS = 10, /* of a result, or parameters of a statement */
};

struct value {
    enum {
        VALUE_INTEGER,
        VALUE_TEXT,
        VALUE_BYTES
    } type;
    int64_t integer;
    const char *data; /* not terminated */
    size_t size;
};

struct query {
    size_t statement; /* below MAX_STATEMENTS; always with the same sql, so it is prepared once */
    const char *sql;  /* with parameters $1, $2, ... */
    const struct value *parameters;
    size_t parameter_count;
    /* Called for each row of the result. It returns false if it has no memory. */
    bool (*on_row)(void *context, const struct value *columns);
    void *context;
    int64_t *changed; /* if not NULL, gets the number of rows inserted, updated or deleted */
};

enum transaction {
    BEGIN_READ, /* sees one moment throughout */
    BEGIN_WRITE,
    COMMIT, /* durable once it returns true */
    ROLLBACK,
};

/* Used by one thread at a time. A call that fails explains itself in `error`. */
struct database {
    bool (*transact)(struct database *database, enum transaction step);
    /* Starts a statement, so that many can share a round trip. Its rows, count and failure come by
     * the next `flush` or COMMIT. After any failure, nothing more comes. */
    bool (*run)(struct database *database, const struct query *query);
    bool (*flush)(struct database *database);
    /* Gives a little unused space back to the file system, and says whether more remains. NULL
     * where the server sees to that. */
    bool (*reclaim)(struct database *database);
    /* After a failed write: frees what room it can without needing any, and says whether trying
     * again could help. NULL where the server sees to that. */
    bool (*make_room)(struct database *database);
    bool (*reconnect)(struct database *database); /* only while it is unreachable */
    void (*close)(struct database *database);

    bool is_shared;      /* other daemons may write to it */
    bool is_unreachable; /* every call fails at once, and leaves `error` as it is */
    bool is_undone;      /* after a failed COMMIT: it certainly wrote nothing */
    char error[MAX_ERROR];
};

/* Each logs its own failure and returns NULL. */
struct database *database_open_sqlite(const char *directory);
/* A server that is down is no failure: the database is then unreachable. Keeps the pointer. */
struct database *database_open_postgres(const char *url);

/* What is wrong with a URL, in words that follow the flag's name and quote none of it, or NULL. */
const char *database_url_mistake(const char *url);

#endif
