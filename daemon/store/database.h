/* A connection to an SQL database. A driver knows how to run a statement; tables.c knows which. */
#ifndef STORE_DATABASE_H
#define STORE_DATABASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STORE_FORMAT = 1,
    MAX_STATEMENTS = 32,
    MAX_COLUMNS = 8, /* of a result, or parameters of a statement */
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
    /* Returns the number of rows that an INSERT, UPDATE or DELETE changed, or -1. */
    int64_t (*run)(struct database *database, const struct query *query);
    /* Gives a little unused space back to the file system, and says whether more remains. */
    bool (*reclaim)(struct database *database);
    void (*close)(struct database *database);

    bool is_shared; /* other daemons may write to it */
    char error[256];
};

/* Each logs its own failure and returns NULL. */
struct database *database_open_sqlite(const char *directory);

#endif
