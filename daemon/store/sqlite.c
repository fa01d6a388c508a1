/* The default driver: one file in the state directory, and one connection that writes to it. */
#include "daemon/runtime/log.h"
#include "daemon/store/database.h"
#include "daemon/store/format_1.h"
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
    SPARE_BYTES = 128 << 10,     /* of the disk, which the database leaves to its log */
    CHUNK_BYTES = 4096,
    BUSY_MILLISECONDS = 2000, /* for a backup tool that holds a lock */
};

struct sqlite {
    struct database database;
    sqlite3 *handle;
    int lock;
    bool is_ours; /* opened, and of this format */
    bool must_roll_back;
    sqlite3_file *file; /* of the database itself */
    int page_size;
    sqlite3_stmt *count_pages;
    sqlite3_stmt *steps[ROLLBACK + 1];
    sqlite3_stmt *statements[MAX_STATEMENTS];
};

static const char SETTINGS[] = "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = FULL;"
                               "PRAGMA secure_delete = FAST;"
                               "PRAGMA journal_size_limit = 8388608;";

/* Tables of blobs keep their rowid: without one, a search reads every blob that it passes. */
static const char SCHEMA[] =
    "BEGIN;"
    "CREATE TABLE sessions (name TEXT PRIMARY KEY, generation INTEGER NOT NULL,"
    " revision INTEGER NOT NULL, learner TEXT NOT NULL, n INTEGER NOT NULL,"
    " memory INTEGER NOT NULL, trials INTEGER NOT NULL, state TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE INDEX sessions_by_state ON sessions (state, name) WHERE state <> '';"
    "CREATE TABLE snapshots (generation INTEGER NOT NULL, start INTEGER NOT NULL,"
    " bytes BLOB NOT NULL, PRIMARY KEY (generation, start));"
    "CREATE TABLE journal (generation INTEGER NOT NULL, revision INTEGER NOT NULL,"
    " bytes BLOB NOT NULL, PRIMARY KEY (generation, revision));"
    "CREATE TABLE unfinished (generation INTEGER PRIMARY KEY, writer INTEGER NOT NULL,"
    " renewed INTEGER NOT NULL);"
    "CREATE TABLE erasing (is_due INTEGER PRIMARY KEY);"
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

static bool fail(struct sqlite *sqlite, const char *cause)
{
    snprintf(sqlite->database.error, sizeof sqlite->database.error, "%s", cause);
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

struct sizes {
    sqlite3_int64 pages; /* bytes of the database, whether in its file or still in the log */
    sqlite3_int64 file;
};

static bool measure(struct sqlite *sqlite, struct sizes *sizes)
{
    if (!prepare(sqlite, &sqlite->count_pages, "PRAGMA page_count"))
        return false;
    bool ok = sqlite3_step(sqlite->count_pages) == SQLITE_ROW || note_failure(sqlite);
    sizes->pages = sqlite3_column_int64(sqlite->count_pages, 0) * sqlite->page_size;
    sqlite3_reset(sqlite->count_pages);
    return ok && (sqlite->file->pMethods->xFileSize(sqlite->file, &sizes->file) == SQLITE_OK ||
                  fail(sqlite, "the database's size cannot be read"));
}

static bool cut_file(struct sqlite *sqlite, sqlite3_int64 size)
{
    return sqlite->file->pMethods->xTruncate(sqlite->file, size) == SQLITE_OK;
}

/* Grows the database's file to hold this transaction, which the write-ahead log takes first. So a
 * checkpoint never needs room, and can always win back the log's. The file grows only while that
 * leaves room for the log of a delete. */
static bool reserve_pages(struct sqlite *sqlite)
{
    struct sizes sizes;
    if (sqlite3_txn_state(sqlite->handle, NULL) != SQLITE_TXN_WRITE)
        return true;
    if (!measure(sqlite, &sizes))
        return false;
    if (sizes.pages <= sizes.file)
        return true;
    sqlite3_int64 probe = sizes.pages + SPARE_BYTES;
    bool has_room =
        sqlite3_file_control(sqlite->handle, NULL, SQLITE_FCNTL_SIZE_HINT, &probe) == SQLITE_OK;
    return (cut_file(sqlite, has_room ? sizes.pages : sizes.file) && has_room) ||
           fail(sqlite, "the database cannot grow; the disk may be full");
}

static bool transact(struct database *database, enum transaction step)
{
    struct sqlite *sqlite = (struct sqlite *)database;
    sqlite->must_roll_back |= step == ROLLBACK;
    database->is_undone = step == COMMIT && !sqlite->must_roll_back && !reserve_pages(sqlite);
    return !database->is_undone && finish_rollback(sqlite) &&
           (step == ROLLBACK || take_step(sqlite, step));
}

/* SQLite numbers $1, $2, ... by first appearance, so each is looked up by name. */
static int bind_parameters(sqlite3_stmt *statement, const struct query *query)
{
    int result = SQLITE_OK;
    for (int i = 1; result == SQLITE_OK && i <= (int)query->parameter_count; i++) {
        const struct value *value =
            &query->parameters[strtol(sqlite3_bind_parameter_name(statement, i) + 1, NULL, 10) - 1];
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
    int result = bind_parameters(statement, query);
    if (result == SQLITE_OK)
        while ((result = sqlite3_step(statement)) == SQLITE_ROW && deliver_row(statement, query))
            continue;

    if (result == SQLITE_ROW)
        fail(sqlite, "out of memory");
    else if (result != SQLITE_DONE)
        note_failure(sqlite);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    if (query->changed)
        *query->changed = sqlite3_changes(sqlite->handle);
    return result == SQLITE_DONE;
}

/* Every statement has run already. */
static bool flush(struct database *database)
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

/* Copies the write-ahead log into the database, and cuts it to nothing. It does not wait for a
 * backup that is reading. Returns the pages that the log held, or -1. */
static int empty_log(struct sqlite *sqlite)
{
    int pages = -1;
    sqlite3_busy_timeout(sqlite->handle, 0);
    bool is_empty = sqlite3_wal_checkpoint_v2(sqlite->handle, NULL, SQLITE_CHECKPOINT_PASSIVE,
                                              &pages, NULL) == SQLITE_OK &&
                    sqlite3_wal_checkpoint_v2(sqlite->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE,
                                              NULL, NULL) == SQLITE_OK;
    sqlite3_busy_timeout(sqlite->handle, BUSY_MILLISECONDS);
    return is_empty ? pages : -1;
}

/* Cuts off the pages reserved for a failed transaction, under the write lock. */
static void release_pages(struct sqlite *sqlite)
{
    struct sizes sizes;
    if (transact(&sqlite->database, BEGIN_WRITE) && measure(sqlite, &sizes) && 0 < sizes.pages &&
        sizes.pages < sizes.file)
        cut_file(sqlite, sizes.pages);
    transact(&sqlite->database, ROLLBACK);
}

/* SQLite checkpoints only after a commit that succeeds, so a log that fills the disk would stay. */
static bool make_room(struct database *database)
{
    struct sqlite *sqlite = (struct sqlite *)database;
    int pages = empty_log(sqlite);
    if (pages >= 0)
        release_pages(sqlite);
    return pages > 0;
}

/* Deleted bytes linger in free pages, in the unused parts of live ones, and in the log. Only VACUUM
 * removes them all. It needs room for two copies, so the free pages are cut off first. The mark
 * goes last, and so survives a kill or a failure. */
static void erase_deleted(struct sqlite *sqlite)
{
    int is_due = 0;
    if (!ask(sqlite, "SELECT count(*) FROM erasing", &is_due) || !is_due)
        return;
    log_info("rewriting the store, to erase what was deleted");
    fail(sqlite, "another program is reading it, or the disk fails");
    if (empty_log(sqlite) < 0 || !execute(sqlite, "PRAGMA incremental_vacuum") ||
        empty_log(sqlite) < 0 || !execute(sqlite, "VACUUM") || empty_log(sqlite) < 0 ||
        !execute(sqlite, "DELETE FROM erasing"))
        log_warning("traces of deleted sessions may stay in the store until the next stop: %s",
                    sqlite->database.error);
}

static void close_sqlite(struct database *database)
{
    struct sqlite *sqlite = (struct sqlite *)database;
    if (sqlite->is_ours && finish_rollback(sqlite))
        erase_deleted(sqlite);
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

/* Writes nothing to a file that is not ours, or of a newer format. */
static bool adopt(struct sqlite *sqlite)
{
    int application, format, tables;
    if (!ask(sqlite, "PRAGMA application_id", &application) ||
        !ask(sqlite, "PRAGMA user_version", &format))
        return false;
    if (application == APPLICATION_ID && format == STORE_FORMAT)
        return execute(sqlite, SETTINGS);
    if (application == APPLICATION_ID && format == 1) {
        log_info("upgrading the store from format 1; release 0.1.0 cannot open it afterwards");
        return execute(sqlite, SETTINGS) && execute(sqlite, SQLITE_FROM_FORMAT_1);
    }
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
    return fail(sqlite, "it belongs to another program; choose another --state-dir");
}

static bool open_file(struct sqlite *sqlite, const char *path)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &sqlite->handle, flags, NULL) != SQLITE_OK)
        return note_failure(sqlite);
    if (sqlite3_db_readonly(sqlite->handle, "main"))
        return fail(sqlite, "this user may not write to it; check its owner and mode");
    sqlite3_busy_timeout(sqlite->handle, BUSY_MILLISECONDS);
    sqlite3_file_control(sqlite->handle, NULL, SQLITE_FCNTL_FILE_POINTER, &sqlite->file);
    /* Without a chunk size, SQLite ignores the hint in reserve_pages. */
    sqlite3_file_control(sqlite->handle, NULL, SQLITE_FCNTL_CHUNK_SIZE, &(int){CHUNK_BYTES});
    sqlite->is_ours = adopt(sqlite) && ask(sqlite, "PRAGMA page_size", &sqlite->page_size);
    sqlite3_db_config(sqlite->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !sqlite->is_ours, NULL);
    return sqlite->is_ours;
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
                                         .flush = flush,
                                         .reclaim = reclaim,
                                         .make_room = make_room,
                                         .close = close_sqlite};

    /* VACUUM's copy of the data belongs beside the data, and not in /var/tmp. */
    sqlite3_temp_directory = sqlite3_mprintf("%s", directory);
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
