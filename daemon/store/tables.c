#include "daemon/store/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* After this long, another daemon's unfinished snapshot is taken for abandoned. */
static const time_t ABANDONED_SECONDS = 3600;

enum {
    SEARCH_STEP = 512 /* rows that a search looks at before it lets writes in */
};

enum statement {
    FIND_SESSION,
    LIST_SESSIONS,
    LIST_IN_STATE,
    COUNT_STATES,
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
    RENEW_UNFINISHED,
    DELETE_UNFINISHED,
    MARK_FOR_ERASING, /* only SQLite runs this */
    /* Only a shared database runs these, so they are in PostgreSQL's dialect. */
    SWAP_UNLESS_BOOKED,
    BOOK_LEASE,
    HOLD_READERS,
    AWAIT_WRITER,
    STATEMENT_COUNT,
};

_Static_assert((int)STATEMENT_COUNT <= (int)MAX_STATEMENTS, "drivers have room for each statement");

#define ROW_COLUMNS "generation, revision, trials, learner, state, n, memory"
#define ROW_PARAMETERS "$2, $3, $4, $5, $6, $7, $8"
#define SWAP                                                                                       \
    "UPDATE sessions SET (" ROW_COLUMNS ") = (" ROW_PARAMETERS ")"                                 \
    " WHERE name = $1 AND generation = $9 AND revision = $10"

static const char *const SQL[STATEMENT_COUNT] = {
    [FIND_SESSION] = "SELECT " ROW_COLUMNS " FROM sessions WHERE name = $1",
    [LIST_SESSIONS] = "SELECT " ROW_COLUMNS ", name FROM sessions"
                      " WHERE name > $1 ORDER BY name LIMIT $2",
    [LIST_IN_STATE] = "SELECT " ROW_COLUMNS ", name FROM sessions"
                      " WHERE state <> '' AND state = $3 AND name > $1 ORDER BY name LIMIT $2",
    [COUNT_STATES] = "SELECT state, count(*) FROM sessions WHERE state <> '' GROUP BY state",
    [INSERT_SESSION] = "INSERT INTO sessions (name, " ROW_COLUMNS ")"
                       " VALUES ($1, " ROW_PARAMETERS ") ON CONFLICT DO NOTHING",
    [SWAP_SESSION] = SWAP,
    [DELETE_SESSION] = "DELETE FROM sessions WHERE name = $1 AND generation = $2 AND revision = $3",
    [READ_SNAPSHOT] = "SELECT bytes FROM snapshots WHERE generation = $1 ORDER BY start",
    [INSERT_PART] = "INSERT INTO snapshots (generation, start, bytes) VALUES ($1, $2, $3)",
    [DELETE_SNAPSHOT] = "DELETE FROM snapshots WHERE generation = $1",
    [READ_JOURNAL] = "SELECT bytes FROM journal WHERE generation = $1 ORDER BY revision",
    [APPEND_JOURNAL] = "INSERT INTO journal (generation, revision, bytes) VALUES ($1, $2, $3)",
    [DELETE_JOURNAL] = "DELETE FROM journal WHERE generation = $1",
    [INSERT_UNFINISHED] = "INSERT INTO unfinished (generation, writer, renewed)"
                          " VALUES ($1, $2, $3)",
    [FIND_ABANDONED] = "SELECT generation FROM unfinished"
                       " WHERE writer = $1 OR renewed < $2 LIMIT 1",
    [RENEW_UNFINISHED] = "UPDATE unfinished SET renewed = $2 WHERE generation = $1",
    [DELETE_UNFINISHED] = "DELETE FROM unfinished WHERE generation = $1",
    [MARK_FOR_ERASING] = "INSERT OR IGNORE INTO erasing VALUES (1)",
    [SWAP_UNLESS_BOOKED] = (SWAP " AND booked_until <= now()"),
    [BOOK_LEASE] = "UPDATE sessions"
                   " SET booked_until = greatest(booked_until, now()) + $2 * interval '1 ms'"
                   " WHERE name = $1"
                   " RETURNING (1000 * extract(epoch FROM booked_until - now()))::bigint - $2",
    [HOLD_READERS] = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))",
    [AWAIT_WRITER] = "SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))",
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

/* `changed` may be NULL, and is filled by the time that the database is flushed. */
static bool start(struct database *database, enum statement statement,
                  const struct value *parameters, size_t count, int64_t *changed)
{
    struct query query = {statement, SQL[statement], parameters, count, NULL, NULL, changed};
    return database->run(database, &query);
}

/* Returns the number of rows changed, or -1. */
static int64_t change(struct database *database, enum statement statement,
                      const struct value *parameters, size_t count)
{
    int64_t changed = 0;
    return start(database, statement, parameters, count, &changed) && database->flush(database)
               ? changed
               : -1;
}

/* The rows come by the time that the database is flushed. */
static bool ask(struct database *database, enum statement statement, const struct value *parameters,
                size_t count, bool (*on_row)(void *, const struct value *), void *context)
{
    struct query query = {statement, SQL[statement], parameters, count, on_row, context, NULL};
    return database->run(database, &query);
}

/* A commit that its daemon has given up on may still be under way. Readers wait for it, so that the
 * t that a client reads after `storage` is final, whichever daemon it asks. */
static bool lock_name(struct database *database, enum statement lock, const char *name)
{
    return !database->is_shared || start(database, lock, WITH(text(name)), NULL);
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
    row->t = (uint64_t)columns[2].integer;
    copy_text(row->learner, sizeof row->learner, &columns[3]);
    copy_text(row->state, sizeof row->state, &columns[4]);
    row->n = (uint64_t)columns[5].integer;
    row->memory = (uint64_t)columns[6].integer;
    return true;
}

/* One step of a list. */
struct scan {
    struct store_request *request;
    size_t rows_seen;
};

static bool take_named_row(void *context, const struct value *columns)
{
    struct scan *scan = context;
    struct store_request *request = scan->request;
    scan->rows_seen++;
    if (request->listed == request->page_size)
        return true;
    struct named_row *entry = &request->page[request->listed];
    copy_text(entry->name, sizeof entry->name, &columns[7]);
    take_row(&entry->row, columns);
    memcpy(request->passed, entry->name, sizeof entry->name);
    request->listed += row_filter_admits(request->filter, entry->name, entry->row.state);
    return true;
}

static bool take_count(void *context, const struct value *columns)
{
    struct state_count *counts = context;
    size_t i = 0;
    while (i < MAX_STATES && *counts[i].state)
        i++;
    if (i < MAX_STATES) {
        copy_text(counts[i].state, sizeof counts[i].state, &columns[0]);
        counts[i].sessions = (uint64_t)columns[1].integer;
    }
    return true;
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

static bool ask_for_row(struct database *database, struct store_request *request)
{
    request->row = (struct row){0};
    return ask(database, FIND_SESSION, WITH(text(request->name)), take_row, &request->row);
}

bool tables_look_up(struct database *database, struct store_request *const *group, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!lock_name(database, AWAIT_WRITER, group[i]->name) || !ask_for_row(database, group[i]))
            return false;
    if (!database->flush(database))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct store_request *request = group[i];
        bool has_moved = !version_equal(request->row.version, request->expected);
        request->outcome = request->kind == STORE_CHECK && has_moved ? OUTCOME_STALE : OUTCOME_DONE;
    }
    return true;
}

static bool read_session(struct database *database, struct store_request *request)
{
    if (!lock_name(database, AWAIT_WRITER, request->name) ||
        !database->transact(database, BEGIN_READ) || !ask_for_row(database, request) ||
        !database->flush(database))
        return false;
    struct value generation = integer(request->row.version.generation);
    return ask(database, READ_SNAPSHOT, WITH(generation), take_bytes, &request->snapshot) &&
           ask(database, READ_JOURNAL, WITH(generation), take_bytes, &request->journal) &&
           database->transact(database, COMMIT);
}

/* Names are matched here and not in SQL, whose idea of letter case depends on the database. */
static bool list_sessions(struct database *database, struct store_request *request, bool *has_more)
{
    const struct row_filter *filter = request->filter;
    bool is_by_state = filter && *filter->state;
    size_t limit = filter && filter->part_size > 0 ? SEARCH_STEP : request->page_size;
    char after[MAX_NAME + 1];
    snprintf(after, sizeof after, "%s", *request->passed ? request->passed : request->name);

    struct scan scan = {request, 0};
    struct value values[] = {text(after), integer(limit), text(is_by_state ? filter->state : "")};
    if (!ask(database, is_by_state ? LIST_IN_STATE : LIST_SESSIONS, values, is_by_state ? 3 : 2,
             take_named_row, &scan) ||
        !database->flush(database))
        return false;
    /* Damaged names might not advance. */
    *has_more = request->listed < request->page_size && scan.rows_seen == limit &&
                strcmp(request->passed, after) > 0;
    if (!*has_more)
        request->page_size = request->listed;
    return true;
}

static bool count_states(struct database *database, struct store_request *request)
{
    memset(request->counts, 0, sizeof request->counts);
    return ask(database, COUNT_STATES, NULL, 0, take_count, request->counts) &&
           database->flush(database);
}

static bool book_lease(struct database *database, struct store_request *request)
{
    return ask(database, BOOK_LEASE, WITH(text(request->name), integer(request->lease_length)),
               take_integer, &request->lease_delay) &&
           database->flush(database);
}

bool tables_read(struct database *database, struct store_request *request, bool *has_more)
{
    request->outcome = OUTCOME_DONE;
    switch (request->kind) {
    case STORE_READ:
        return read_session(database, request);
    case STORE_COUNT:
        return count_states(database, request);
    case STORE_BOOK:
        return book_lease(database, request);
    default:
        return list_sessions(database, request, has_more);
    }
}

/* ---- Writing ---- */

/* The compare-and-swap that fences every write. It changes one row if it wins. */
static bool swap_session(struct database *database, const struct store_request *request,
                         int64_t *changed)
{
    const struct row *row = &request->row;
    struct value name = text(request->name), generation = integer(request->expected.generation),
                 revision = integer(request->expected.revision);
    struct value values[] = {name,
                             integer(row->version.generation),
                             integer(row->version.revision),
                             integer(row->t),
                             text(row->learner),
                             text(row->state),
                             integer(row->n),
                             integer(row->memory),
                             generation,
                             revision};
    size_t count = sizeof values / sizeof *values;
    if (request->expected.generation == 0)
        return start(database, INSERT_SESSION, values, count - 2, changed);
    if (row->version.generation == 0)
        return start(database, DELETE_SESSION, WITH(name, generation, revision), changed);
    return start(database,
                 database->is_shared && !request->has_lease ? SWAP_UNLESS_BOOKED : SWAP_SESSION,
                 values, count, changed);
}

static bool drop_generation(struct database *database, uint64_t generation)
{
    return generation == 0 || (start(database, DELETE_SNAPSHOT, WITH(integer(generation)), NULL) &&
                               start(database, DELETE_JOURNAL, WITH(integer(generation)), NULL));
}

static bool insert_part(struct database *database, const struct store_request *request, size_t size)
{
    return start(database, INSERT_PART,
                 WITH(integer(request->row.version.generation), integer(request->staged),
                      blob(request->snapshot.data + request->staged, size)),
                 NULL);
}

/* `marks` is how many rows of `unfinished` a statement changed: 0 after a sweep, -1 on failure. */
static bool is_unswept(struct database *database, int64_t marks)
{
    if (marks == 0)
        snprintf(database->error, sizeof database->error,
                 "the snapshot took so long that its first parts were swept away");
    return marks > 0;
}

static bool finish_snapshot(struct database *database, const struct store_request *request)
{
    struct value generation = integer(request->row.version.generation);
    return (request->staged == 0 ||
            is_unswept(database, change(database, DELETE_UNFINISHED, WITH(generation)))) &&
           insert_part(database, request, request->snapshot.size - request->staged);
}

static bool write_contents(struct database *database, const struct store_request *request)
{
    struct version to = request->row.version;
    if (to.generation == request->expected.generation)
        return start(database, APPEND_JOURNAL,
                     WITH(integer(to.generation), integer(to.revision),
                          blob(request->journal.data, request->journal.size)),
                     NULL);
    bool must_erase = !database->is_shared && (to.generation == 0 || request->discards);
    return drop_generation(database, request->expected.generation) &&
           (!must_erase || start(database, MARK_FOR_ERASING, NULL, 0, NULL)) &&
           (to.generation == 0 || finish_snapshot(database, request));
}

/* Every swap, and then the winners' contents: two round trips however large the group. */
bool tables_write(struct database *database, struct store_request *const *group, size_t count)
{
    int64_t swapped[MAX_GROUP];
    for (size_t i = 0; i < count; i++)
        if (!lock_name(database, HOLD_READERS, group[i]->name) ||
            !swap_session(database, group[i], &swapped[i]))
            return false;
    if (!database->flush(database))
        return false;

    for (size_t i = 0; i < count; i++) {
        group[i]->outcome = swapped[i] > 0 ? OUTCOME_DONE : OUTCOME_STALE;
        /* With no other daemon to have won, loading it again and trying again would never end. */
        if (swapped[i] == 0 && !database->is_shared) {
            snprintf(database->error, sizeof database->error,
                     "a session's row is damaged, or another program has changed it");
            return false;
        }
        if (swapped[i] > 0 && !write_contents(database, group[i]))
            return false;
    }
    return true;
}

static struct value now(void)
{
    return integer((uint64_t)time(NULL));
}

static bool mark_unfinished(struct database *database, uint64_t generation, uint64_t writer)
{
    return start(database, INSERT_UNFINISHED, WITH(integer(generation), integer(writer), now()),
                 NULL);
}

/* A part is never stored without a mark, or no sweep would find it. */
bool tables_stage(struct database *database, const struct store_request *request, uint64_t writer)
{
    uint64_t generation = request->row.version.generation;
    bool is_marked = request->staged == 0
                         ? mark_unfinished(database, generation, writer)
                         : is_unswept(database, change(database, RENEW_UNFINISHED,
                                                       WITH(integer(generation), now())));
    return is_marked && insert_part(database, request, PART_SIZE);
}

bool tables_find_abandoned(struct database *database, uint64_t writer, uint64_t *generation)
{
    *generation = 0;
    uint64_t cutoff = database->is_shared ? (uint64_t)(time(NULL) - ABANDONED_SECONDS) : INT64_MAX;
    return ask(database, FIND_ABANDONED, WITH(integer(writer), integer(cutoff)), take_integer,
               generation) &&
           database->flush(database);
}

bool tables_sweep(struct database *database, uint64_t writer, bool *found_one)
{
    uint64_t generation;
    if (!tables_find_abandoned(database, writer, &generation))
        return false;
    *found_one = generation != 0;
    if (!*found_one)
        return mark_unfinished(database, writer, writer) &&
               start(database, DELETE_UNFINISHED, WITH(integer(writer)), NULL);

    /* Whoever deletes the mark owns the parts: a slow writer may be finishing them right now. */
    int64_t claimed = change(database, DELETE_UNFINISHED, WITH(integer(generation)));
    return claimed == 0 || (claimed > 0 && drop_generation(database, generation));
}
