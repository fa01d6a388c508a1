/* The default driver: one file in the state directory, and one connection that writes to it. */
#include "daemon/runtime/log.h"
#include "daemon/store/database.h"
#include "daemon/store/state_dir.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    APPLICATION_ID = 0x4d4c4e43, /* "MLNC" */
    SPARE_PAGES = 1024,          /* free pages worth keeping for the next snapshots */
    BUSY_MILLISECONDS = 2000,    /* for a backup tool that holds a lock */
};

struct sqlite {
    struct database database;
    sqlite3 *handle;
    int lock;
    bool must_roll_back;
    sqlite3_stmt *steps[ROLLBACK + 1];
    sqlite3_stmt *statements[MAX_STATEMENTS];
};

static const char SETTINGS[] = "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = FULL;"
                               "PRAGMA secure_delete = OFF;"
                               "PRAGMA journal_size_limit = 8388608;";

/* Tables of blobs keep their rowid: without one, a search reads every blob that it passes. */
static const char SCHEMA[] =
    "BEGIN;"
    "CREATE TABLE sessions (name TEXT PRIMARY KEY, generation INTEGER NOT NULL,"
    " t INTEGER NOT NULL, learner TEXT NOT NULL, n INTEGER NOT NULL, memory INTEGER NOT NULL)"
    " WITHOUT ROWID;"
    "CREATE TABLE snapshots (generation INTEGER NOT NULL, start INTEGER NOT NULL,"
    " bytes BLOB NOT NULL, PRIMARY KEY (generation, start));"
    "CREATE TABLE journal (generation INTEGER NOT NULL, t INTEGER NOT NULL, bytes BLOB NOT NULL,"
    " PRIMARY KEY (generation, t));"
    "CREATE TABLE unfinished (generation INTEGER PRIMARY KEY, writer INTEGER NOT NULL,"
    " started INTEGER NOT NULL);"
    "PRAGMA application_id = %d; PRAGMA user_version = %d;"
    "COMMIT;";

static bool note_failure(struct sqlite *sqlite)
{
    int code = sqlite3_errcode(sqlite->handle), cause = sqlite3_system_errno(sqlite->handle);
    bool has_cause = cause != 0 && code == SQLITE_IOERR;
    bool is_damage = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    snprintf(sqlite->database.error, sizeof sqlite->database.error, "%s%s%s%s",
             sqlite3_errmsg(sqlite->handle), has_cause ? ": " : "",
             has_cause ? strerror(cause) : "", is_damage ? "; restore a backup" : "");
    return false;
}

static bool prepare(struct sqlite *sqlite, sqlite3_stmt **statement, const char *sql)
{
    return *statement ||
           sqlite3_prepare_v3(sqlite->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, statement,
                              NULL) == SQLITE_OK ||
           note_failure(sqlite);
}

static bool take_step(struct sqlite *sqlite, enum transaction step)
{
    static const char *const sql[] = {
        [BEGIN_READ] = "BEGIN",
        [BEGIN_WRITE] = "BEGIN IMMEDIATE",
        [COMMIT] = "COMMIT",
        [ROLLBACK] = "ROLLBACK",
    };
    if (!prepare(sqlite, &sqlite->steps[step], sql[step]))
        return false;
    bool ok = sqlite3_step(sqlite->steps[step]) == SQLITE_DONE || note_failure(sqlite);
    sqlite3_reset(sqlite->steps[step]);
    return ok;
}

/* A failed write may have rolled back already. A rollback can itself fail, for want of memory, and
 * until it succeeds nothing may run, or it would see what was never committed. */
static bool finish_rollback(struct sqlite *sqlite)
{
    if (sqlite->must_roll_back &&
        (sqlite3_get_autocommit(sqlite->handle) || take_step(sqlite, ROLLBACK)))
        sqlite->must_roll_back = false;
    return !sqlite->must_roll_back;
}

static bool transact(struct database *database, enum transaction step)
{
    struct sqlite *sqlite = (struct sqlite *)database;
    sqlite->must_roll_back |= step == ROLLBACK;
    return finish_rollback(sqlite) && (step == ROLLBACK || take_step(sqlite, step));
}

/* SQLite numbers $1, $2, ... by first appearance, so each is looked up by name. */
static int bind(sqlite3_stmt *statement, const struct query *query)
{
    int result = SQLITE_OK;
    for (int i = 1; result == SQLITE_OK && i <= (int)query->parameter_count; i++) {
        const struct value *value =
            &query->parameters[sqlite3_bind_parameter_name(statement, i)[1] - '1'];
        if (value->type == VALUE_INTEGER)
            result = sqlite3_bind_int64(statement, i, value->integer);
        else if (value->type == VALUE_TEXT)
            result = sqlite3_bind_text(statement, i, value->data, (int)value->size, SQLITE_STATIC);
        else
            result = sqlite3_bind_blob(statement, i, value->data, (int)value->size, SQLITE_STATIC);
    }
    return result;
}

static bool deliver_row(sqlite3_stmt *statement, const struct query *query)
{
    struct value columns[MAX_COLUMNS] = {0};
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        if (sqlite3_column_type(statement, i) == SQLITE_INTEGER) {
            columns[i].integer = sqlite3_column_int64(statement, i);
        } else {
            columns[i].type = VALUE_BYTES;
            columns[i].data = sqlite3_column_blob(statement, i);
            columns[i].size = (size_t)sqlite3_column_bytes(statement, i);
        }
    }
    return query->on_row(query->context, columns);
}

static bool run(struct database *database, const struct query *query)
{
    struct sqlite *sqlite = (struct sqlite *)database;
    if (!finish_rollback(sqlite) ||
        !prepare(sqlite, &sqlite->statements[query->statement], query->sql))
        return false;
    sqlite3_stmt *statement = sqlite->statements[query->statement];
    int result = bind(statement, query);
    if (result == SQLITE_OK)
        while ((result = sqlite3_step(statement)) == SQLITE_ROW && deliver_row(statement, query))
            continue;

    if (result == SQLITE_ROW)
        snprintf(database->error, sizeof database->error, "out of memory");
    else if (result != SQLITE_DONE)
        note_failure(sqlite);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    if (query->changed)
        *query->changed = sqlite3_changes(sqlite->handle);
    return result == SQLITE_DONE;
}

/* Every statement has run already. */
static bool settle(struct database *database)
{
    (void)database;
    return true;
}

static bool execute(struct sqlite *sqlite, const char *sql)
{
    return sqlite3_exec(sqlite->handle, sql, NULL, NULL, NULL) == SQLITE_OK || note_failure(sqlite);
}

static bool ask(struct sqlite *sqlite, const char *sql, int *answer)
{
    sqlite3_stmt *statement = NULL;
    bool ok = prepare(sqlite, &statement, sql) &&
              (sqlite3_step(statement) == SQLITE_ROW || note_failure(sqlite));
    *answer = ok ? sqlite3_column_int(statement, 0) : 0;
    sqlite3_finalize(statement);
    return ok;
}

static bool reclaim(struct database *database)
{
    struct sqlite *sqlite = (struct sqlite *)database;
    int before, after;
    if (!ask(sqlite, "PRAGMA freelist_count", &before) || before <= SPARE_PAGES ||
        !execute(sqlite, "PRAGMA incremental_vacuum(256)") ||
        !ask(sqlite, "PRAGMA freelist_count", &after))
        return false;
    if (after > SPARE_PAGES && after < before)
        return true;
    /* The file shrinks only at a checkpoint. */
    sqlite3_wal_checkpoint(sqlite->handle, NULL);
    return false;
}

static void close_sqlite(struct database *database)
{
    struct sqlite *sqlite = (struct sqlite *)database;
    for (sqlite3_stmt *statement;
         sqlite->handle && (statement = sqlite3_next_stmt(sqlite->handle, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(sqlite->handle);
    close(sqlite->lock);
    free(sqlite);
}

static bool create_tables(struct sqlite *sqlite)
{
    char *schema = sqlite3_mprintf(SCHEMA, APPLICATION_ID, STORE_FORMAT);
    bool ok = schema && execute(sqlite, "PRAGMA auto_vacuum = INCREMENTAL") &&
              execute(sqlite, SETTINGS) && execute(sqlite, schema);
    sqlite3_free(schema);
    return ok;
}

/* Writes nothing to a file that is not ours, or not of this format. */
static bool adopt(struct sqlite *sqlite)
{
    int application, format, tables;
    if (!ask(sqlite, "PRAGMA application_id", &application) ||
        !ask(sqlite, "PRAGMA user_version", &format))
        return false;
    if (application == APPLICATION_ID && format == STORE_FORMAT)
        return execute(sqlite, SETTINGS);
    if (application == APPLICATION_ID && format > STORE_FORMAT) {
        snprintf(sqlite->database.error, sizeof sqlite->database.error,
                 "it has format %d, newer than this release's %d; upgrade matlunchd", format,
                 STORE_FORMAT);
        return false;
    }
    if (!ask(sqlite, "SELECT count(*) FROM sqlite_schema", &tables))
        return false;
    if (tables == 0)
        return create_tables(sqlite);
    snprintf(sqlite->database.error, sizeof sqlite->database.error,
             "it belongs to another program; choose another --state-dir");
    return false;
}

static bool open_file(struct sqlite *sqlite, const char *path)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &sqlite->handle, flags, NULL) != SQLITE_OK)
        return note_failure(sqlite);
    if (sqlite3_db_readonly(sqlite->handle, "main")) {
        snprintf(sqlite->database.error, sizeof sqlite->database.error,
                 "this user may not write to it; check its owner and mode");
        return false;
    }
    sqlite3_busy_timeout(sqlite->handle, BUSY_MILLISECONDS);
    bool is_ours = adopt(sqlite);
    sqlite3_db_config(sqlite->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !is_ours, NULL);
    return is_ours;
}

struct database *database_open_sqlite(const char *directory)
{
    int lock = state_dir_claim(directory);
    if (lock < 0)
        return NULL;
    struct sqlite *sqlite = calloc(1, sizeof *sqlite);
    if (!sqlite) {
        close(lock);
        log_error("out of memory");
        return NULL;
    }
    sqlite->lock = lock;
    sqlite->database = (struct database){.transact = transact,
                                         .run = run,
                                         .settle = settle,
                                         .reclaim = reclaim,
                                         .close = close_sqlite};

    char path[PATH_MAX + sizeof "/sessions.db"];
    snprintf(path, sizeof path, "%s/sessions.db", directory);
    if (!open_file(sqlite, path)) {
        log_error("cannot open %s: %s", path, sqlite->database.error);
        close_sqlite(&sqlite->database);
        return NULL;
    }
    log_info("sessions are stored in %s", path);
    return &sqlite->database;
}
