#include "daemon/store/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* After this long, another daemon's unfinished snapshot is taken for abandoned. */
static const time_t ABANDONED_SECONDS = 3600;

enum statement {
    FIND_SESSION,
    LIST_SESSIONS,
    INSERT_SESSION,
    SWAP_SESSION,
    DELETE_SESSION,
    READ_SNAPSHOT,
    INSERT_PART,
    DELETE_SNAPSHOT,
    READ_JOURNAL,
    APPEND_JOURNAL,
    DELETE_JOURNAL,
    INSERT_UNFINISHED,
    FIND_ABANDONED,
    DELETE_UNFINISHED,
    STATEMENT_COUNT,
};

_Static_assert((int)STATEMENT_COUNT <= (int)MAX_STATEMENTS, "drivers have room for each statement");

static const char *const SQL[STATEMENT_COUNT] = {
    [FIND_SESSION] = "SELECT generation, t, learner, n, memory FROM sessions WHERE name = $1",
    [LIST_SESSIONS] = "SELECT generation, t, learner, n, memory, name FROM sessions"
                      " WHERE name > $1 ORDER BY name LIMIT $2",
    [INSERT_SESSION] = "INSERT INTO sessions (name, generation, t, learner, n, memory)"
                       " VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
    [SWAP_SESSION] = "UPDATE sessions SET generation = $4, t = $5"
                     " WHERE name = $1 AND generation = $2 AND t = $3",
    [DELETE_SESSION] = "DELETE FROM sessions WHERE name = $1 AND generation = $2 AND t = $3",
    [READ_SNAPSHOT] = "SELECT bytes FROM snapshots WHERE generation = $1 ORDER BY start",
    [INSERT_PART] = "INSERT INTO snapshots (generation, start, bytes) VALUES ($1, $2, $3)",
    [DELETE_SNAPSHOT] = "DELETE FROM snapshots WHERE generation = $1",
    [READ_JOURNAL] = "SELECT bytes FROM journal WHERE generation = $1 ORDER BY t",
    [APPEND_JOURNAL] = "INSERT INTO journal (generation, t, bytes) VALUES ($1, $2, $3)",
    [DELETE_JOURNAL] = "DELETE FROM journal WHERE generation = $1",
    [INSERT_UNFINISHED] = "INSERT INTO unfinished (generation, writer, started)"
                          " VALUES ($1, $2, $3)",
    [FIND_ABANDONED] = "SELECT generation FROM unfinished"
                       " WHERE writer = $1 OR started < $2 LIMIT 1",
    [DELETE_UNFINISHED] = "DELETE FROM unfinished WHERE generation = $1",
};

/* ---- Running a statement ---- */

static struct value integer(uint64_t value)
{
    return (struct value){.type = VALUE_INTEGER, .integer = (int64_t)value};
}

static struct value text(const char *string)
{
    return (struct value){.type = VALUE_TEXT, .data = string, .size = strlen(string)};
}

static struct value blob(const char *data, size_t size)
{
    return (struct value){.type = VALUE_BYTES, .data = data, .size = size};
}

/* Stands for two arguments: an array of values, and its length. */
#define WITH(...)                                                                                  \
    (struct value[]){__VA_ARGS__}, sizeof((struct value[]){__VA_ARGS__}) / sizeof(struct value)

/* Returns the number of rows changed, or -1. */
static int64_t change(struct database *database, enum statement statement,
                      const struct value *parameters, size_t count)
{
    struct query query = {statement, SQL[statement], parameters, count, NULL, NULL};
    return database->run(database, &query);
}

static bool fetch(struct database *database, enum statement statement,
                  const struct value *parameters, size_t count,
                  bool (*on_row)(void *, const struct value *), void *context)
{
    struct query query = {statement, SQL[statement], parameters, count, on_row, context};
    return database->run(database, &query) >= 0;
}

/* ---- Reading ---- */

static void copy_text(char *to, size_t capacity, const struct value *value)
{
    snprintf(to, capacity, "%.*s", (int)value->size, value->data ? value->data : "");
}

static bool take_row(void *context, const struct value *columns)
{
    struct row *row = context;
    row->version = (struct version){(uint64_t)columns[0].integer, (uint64_t)columns[1].integer};
    copy_text(row->learner, sizeof row->learner, &columns[2]);
    row->n = (uint64_t)columns[3].integer;
    row->memory = (uint64_t)columns[4].integer;
    return true;
}

static bool take_named_row(void *context, const struct value *columns)
{
    struct errand *errand = context;
    struct named_row *entry = &errand->page[errand->page_size++];
    copy_text(entry->name, sizeof entry->name, &columns[5]);
    return take_row(&entry->row, columns);
}

static bool take_bytes(void *context, const struct value *columns)
{
    struct bytes *bytes = context;
    if (columns[0].size == 0)
        return true;
    char *data = realloc(bytes->data, bytes->size + columns[0].size);
    if (!data)
        return false;
    memcpy(data + bytes->size, columns[0].data, columns[0].size);
    *bytes = (struct bytes){data, bytes->size + columns[0].size};
    return true;
}

static bool take_integer(void *context, const struct value *columns)
{
    *(uint64_t *)context = (uint64_t)columns[0].integer;
    return true;
}

static bool find_session(struct database *database, const char *name, struct row *row)
{
    *row = (struct row){0};
    return fetch(database, FIND_SESSION, WITH(text(name)), take_row, row);
}

static bool read_session(struct database *database, struct errand *errand)
{
    const uint64_t *generation = &errand->row.version.generation;
    return database->transact(database, BEGIN_READ) &&
           find_session(database, errand->name, &errand->row) &&
           fetch(database, READ_SNAPSHOT, WITH(integer(*generation)), take_bytes,
                 &errand->snapshot) &&
           fetch(database, READ_JOURNAL, WITH(integer(*generation)), take_bytes,
                 &errand->journal) &&
           database->transact(database, COMMIT);
}

static bool list_sessions(struct database *database, struct errand *errand)
{
    size_t limit = errand->page_size;
    errand->page_size = 0;
    return fetch(database, LIST_SESSIONS, WITH(text(errand->name), integer(limit)), take_named_row,
                 errand);
}

static bool check_session(struct database *database, struct errand *errand)
{
    struct row row;
    if (!find_session(database, errand->name, &row))
        return false;
    if (!version_equal(row.version, errand->expected))
        errand->outcome = OUTCOME_STALE;
    return true;
}

bool tables_read(struct database *database, struct errand *errand)
{
    errand->outcome = OUTCOME_DONE;
    switch (errand->kind) {
    case ERRAND_READ:
        return read_session(database, errand);
    case ERRAND_LIST:
        return list_sessions(database, errand);
    case ERRAND_CHECK:
        return check_session(database, errand);
    default:
        return find_session(database, errand->name, &errand->row);
    }
}

/* ---- Writing ---- */

/* The compare-and-swap that fences every write. Returns 1 if it won, 0 if not, or -1. */
static int64_t swap_session(struct database *database, const struct errand *errand)
{
    struct value name = text(errand->name);
    struct version from = errand->expected, to = errand->row.version;
    if (from.generation == 0)
        return change(database, INSERT_SESSION,
                      WITH(name, integer(to.generation), integer(to.t), text(errand->row.learner),
                           integer(errand->row.n), integer(errand->row.memory)));
    if (to.generation == 0)
        return change(database, DELETE_SESSION,
                      WITH(name, integer(from.generation), integer(from.t)));
    return change(database, SWAP_SESSION,
                  WITH(name, integer(from.generation), integer(from.t), integer(to.generation),
                       integer(to.t)));
}

static bool drop_generation(struct database *database, uint64_t generation)
{
    return generation == 0 || (change(database, DELETE_SNAPSHOT, WITH(integer(generation))) >= 0 &&
                               change(database, DELETE_JOURNAL, WITH(integer(generation))) >= 0);
}

static bool insert_part(struct database *database, const struct errand *errand, size_t size)
{
    return change(database, INSERT_PART,
                  WITH(integer(errand->row.version.generation), integer(errand->staged),
                       blob(errand->snapshot.data + errand->staged, size))) >= 0;
}

static bool finish_snapshot(struct database *database, const struct errand *errand)
{
    int64_t claimed = 1;
    if (errand->staged > 0)
        claimed =
            change(database, DELETE_UNFINISHED, WITH(integer(errand->row.version.generation)));
    if (claimed == 0)
        snprintf(database->error, sizeof database->error,
                 "the snapshot took so long that its first parts were swept away");
    return claimed > 0 && insert_part(database, errand, errand->snapshot.size - errand->staged);
}

bool tables_write(struct database *database, struct errand *errand)
{
    int64_t swapped = swap_session(database, errand);
    errand->outcome = swapped > 0 ? OUTCOME_DONE : OUTCOME_STALE;
    if (swapped <= 0)
        return swapped == 0;

    struct version to = errand->row.version;
    if (to.generation == errand->expected.generation)
        return change(database, APPEND_JOURNAL,
                      WITH(integer(to.generation), integer(to.t),
                           blob(errand->journal.data, errand->journal.size))) >= 0;
    return drop_generation(database, errand->expected.generation) &&
           (to.generation == 0 || finish_snapshot(database, errand));
}

static bool mark_unfinished(struct database *database, uint64_t generation, uint64_t writer)
{
    return change(database, INSERT_UNFINISHED,
                  WITH(integer(generation), integer(writer), integer((uint64_t)time(NULL)))) >= 0;
}

bool tables_stage(struct database *database, const struct errand *errand, uint64_t writer)
{
    return (errand->staged > 0 ||
            mark_unfinished(database, errand->row.version.generation, writer)) &&
           insert_part(database, errand, PART_SIZE);
}

bool tables_sweep(struct database *database, uint64_t writer, bool *found_one)
{
    uint64_t generation = 0;
    uint64_t cutoff = database->is_shared ? (uint64_t)(time(NULL) - ABANDONED_SECONDS) : INT64_MAX;
    if (!fetch(database, FIND_ABANDONED, WITH(integer(writer), integer(cutoff)), take_integer,
               &generation))
        return false;
    *found_one = generation != 0;
    if (!*found_one)
        return mark_unfinished(database, writer, writer) &&
               change(database, DELETE_UNFINISHED, WITH(integer(writer))) >= 0;

    /* Whoever deletes the mark owns the parts: a slow writer may be finishing them right now. */
    int64_t claimed = change(database, DELETE_UNFINISHED, WITH(integer(generation)));
    return claimed == 0 || (claimed > 0 && drop_generation(database, generation));
}
