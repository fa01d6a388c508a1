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
    RENEW_UNFINISHED,
    DELETE_UNFINISHED,
    /* Only a shared database runs these, so they are in PostgreSQL's dialect. */
    SWAP_UNLESS_BOOKED,
    BOOK_TURN,
    HOLD_READERS,
    AWAIT_WRITER,
    STATEMENT_COUNT,
};

_Static_assert((int)STATEMENT_COUNT <= (int)MAX_STATEMENTS, "drivers have room for each statement");

#define SWAP                                                                                       \
    "UPDATE sessions SET generation = $4, t = $5 WHERE name = $1 AND generation = $2 AND t = $3"

static const char *const SQL[STATEMENT_COUNT] = {
    [FIND_SESSION] = "SELECT generation, t, learner, n, memory FROM sessions WHERE name = $1",
    [LIST_SESSIONS] = "SELECT generation, t, learner, n, memory, name FROM sessions"
                      " WHERE name > $1 ORDER BY name LIMIT $2",
    [INSERT_SESSION] = "INSERT INTO sessions (name, generation, t, learner, n, memory)"
                       " VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
    [SWAP_SESSION] = SWAP,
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
    [RENEW_UNFINISHED] = "UPDATE unfinished SET started = $2 WHERE generation = $1",
    [DELETE_UNFINISHED] = "DELETE FROM unfinished WHERE generation = $1",
    [SWAP_UNLESS_BOOKED] = (SWAP " AND booked_until <= now()"),
    [BOOK_TURN] = "UPDATE sessions"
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

/* `changed` may be NULL, and is filled by the time that the database settles. */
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
    return start(database, statement, parameters, count, &changed) && database->settle(database)
               ? changed
               : -1;
}

/* The rows come by the time that the database settles. */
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

static bool ask_for_row(struct database *database, struct errand *errand)
{
    errand->row = (struct row){0};
    return ask(database, FIND_SESSION, WITH(text(errand->name)), take_row, &errand->row);
}

bool tables_look_up(struct database *database, struct errand *const *group, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!lock_name(database, AWAIT_WRITER, group[i]->name) || !ask_for_row(database, group[i]))
            return false;
    if (!database->settle(database))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct errand *errand = group[i];
        bool has_moved = !version_equal(errand->row.version, errand->expected);
        errand->outcome = errand->kind == ERRAND_CHECK && has_moved ? OUTCOME_STALE : OUTCOME_DONE;
    }
    return true;
}

static bool read_session(struct database *database, struct errand *errand)
{
    if (!lock_name(database, AWAIT_WRITER, errand->name) ||
        !database->transact(database, BEGIN_READ) || !ask_for_row(database, errand) ||
        !database->settle(database))
        return false;
    struct value generation = integer(errand->row.version.generation);
    return ask(database, READ_SNAPSHOT, WITH(generation), take_bytes, &errand->snapshot) &&
           ask(database, READ_JOURNAL, WITH(generation), take_bytes, &errand->journal) &&
           database->transact(database, COMMIT);
}

static bool list_sessions(struct database *database, struct errand *errand)
{
    size_t limit = errand->page_size;
    errand->page_size = 0;
    return ask(database, LIST_SESSIONS, WITH(text(errand->name), integer(limit)), take_named_row,
               errand) &&
           database->settle(database);
}

static bool book_turn(struct database *database, struct errand *errand)
{
    return ask(database, BOOK_TURN, WITH(text(errand->name), integer(errand->turn_length)),
               take_integer, &errand->turn_delay) &&
           database->settle(database);
}

bool tables_read(struct database *database, struct errand *errand)
{
    errand->outcome = OUTCOME_DONE;
    switch (errand->kind) {
    case ERRAND_READ:
        return read_session(database, errand);
    case ERRAND_BOOK:
        return book_turn(database, errand);
    default:
        return list_sessions(database, errand);
    }
}

/* ---- Writing ---- */

/* The compare-and-swap that fences every write. It changes one row if it wins. */
static bool swap_session(struct database *database, const struct errand *errand, int64_t *changed)
{
    struct value name = text(errand->name);
    struct version from = errand->expected, to = errand->row.version;
    if (from.generation == 0)
        return start(database, INSERT_SESSION,
                     WITH(name, integer(to.generation), integer(to.t), text(errand->row.learner),
                          integer(errand->row.n), integer(errand->row.memory)),
                     changed);
    if (to.generation == 0)
        return start(database, DELETE_SESSION,
                     WITH(name, integer(from.generation), integer(from.t)), changed);
    return start(database,
                 database->is_shared && !errand->has_turn ? SWAP_UNLESS_BOOKED : SWAP_SESSION,
                 WITH(name, integer(from.generation), integer(from.t), integer(to.generation),
                      integer(to.t)),
                 changed);
}

static bool drop_generation(struct database *database, uint64_t generation)
{
    return generation == 0 || (start(database, DELETE_SNAPSHOT, WITH(integer(generation)), NULL) &&
                               start(database, DELETE_JOURNAL, WITH(integer(generation)), NULL));
}

static bool insert_part(struct database *database, const struct errand *errand, size_t size)
{
    return start(database, INSERT_PART,
                 WITH(integer(errand->row.version.generation), integer(errand->staged),
                      blob(errand->snapshot.data + errand->staged, size)),
                 NULL);
}

/* Given the number of marks that a statement changed. */
static bool is_unswept(struct database *database, int64_t marks)
{
    if (marks == 0)
        snprintf(database->error, sizeof database->error,
                 "the snapshot took so long that its first parts were swept away");
    return marks > 0;
}

static bool finish_snapshot(struct database *database, const struct errand *errand)
{
    struct value generation = integer(errand->row.version.generation);
    return (errand->staged == 0 ||
            is_unswept(database, change(database, DELETE_UNFINISHED, WITH(generation)))) &&
           insert_part(database, errand, errand->snapshot.size - errand->staged);
}

static bool write_contents(struct database *database, const struct errand *errand)
{
    struct version to = errand->row.version;
    if (to.generation == errand->expected.generation)
        return start(database, APPEND_JOURNAL,
                     WITH(integer(to.generation), integer(to.t),
                          blob(errand->journal.data, errand->journal.size)),
                     NULL);
    return drop_generation(database, errand->expected.generation) &&
           (to.generation == 0 || finish_snapshot(database, errand));
}

/* Every swap, and then the winners' contents: two round trips however large the group. */
bool tables_write(struct database *database, struct errand *const *group, size_t count)
{
    int64_t swapped[MAX_GROUP];
    for (size_t i = 0; i < count; i++)
        if (!lock_name(database, HOLD_READERS, group[i]->name) ||
            !swap_session(database, group[i], &swapped[i]))
            return false;
    if (!database->settle(database))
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
bool tables_stage(struct database *database, const struct errand *errand, uint64_t writer)
{
    uint64_t generation = errand->row.version.generation;
    bool is_marked = errand->staged == 0
                         ? mark_unfinished(database, generation, writer)
                         : is_unswept(database, change(database, RENEW_UNFINISHED,
                                                       WITH(integer(generation), now())));
    return is_marked && insert_part(database, errand, PART_SIZE);
}

bool tables_find_abandoned(struct database *database, uint64_t writer, uint64_t *generation)
{
    *generation = 0;
    uint64_t cutoff = database->is_shared ? (uint64_t)(time(NULL) - ABANDONED_SECONDS) : INT64_MAX;
    return ask(database, FIND_ABANDONED, WITH(integer(writer), integer(cutoff)), take_integer,
               generation) &&
           database->settle(database);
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
