/* The shared driver: the schema `matlunch` in a PostgreSQL database that several daemons use. */
#include "daemon/runtime/log.h"
#include "daemon/store/format_1.h"
#include "daemon/store/postgres_link.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ITEM = 256 /* bytes of a host's name, or of a socket's folder */
};

static const char SETTINGS[] =
    "DO $$ BEGIN"
    " SET search_path = matlunch;"
    " SET client_min_messages = error;"
    /* Waiting for a lock must not end in a serialisation failure, but in a fresh look. */
    " SET default_transaction_isolation = 'read committed';"
    /* A paused daemon loses its locks before another gives up waiting for them. */
    " SET idle_in_transaction_session_timeout = '2s'; SET lock_timeout = '4s';"
    " SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5;"
    /* Every statement is a look-up by key, however small the tables were when it was planned. */
    " SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off;"
    /* Only remote_apply is stricter than on. */
    " PERFORM set_config('synchronous_commit', CASE current_setting('synchronous_commit')"
    "  WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false);"
    "END $$";

/* Daemons that start together take turns at the lock, and all but the first find the tables. An
 * administrator may have made the schema, for a role that cannot. */
static const char SCHEMA[] =
    "DO $$ BEGIN"
    " PERFORM pg_advisory_xact_lock(x'4d4c4e43'::int, 0);"
    " IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'matlunch' AND tablename = 'format')"
    "  THEN RETURN; END IF;"
    " IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'matlunch')"
    "  THEN CREATE SCHEMA matlunch; END IF;"
    " CREATE TABLE format AS SELECT %d::bigint AS version;"
    " CREATE TABLE sessions (name text COLLATE \"C\" PRIMARY KEY,"
    "  generation bigint NOT NULL CHECK (generation > 0),"
    "  revision bigint NOT NULL, learner text NOT NULL, n bigint NOT NULL, memory bigint NOT NULL,"
    "  booked_until timestamptz NOT NULL DEFAULT '-infinity',"
    "  trials bigint NOT NULL, state text NOT NULL) WITH (fillfactor = 50);"
    " CREATE INDEX sessions_by_state ON sessions (state, name) WHERE state <> '';"
    " CREATE TABLE snapshots (generation bigint, start bigint, bytes bytea NOT NULL,"
    "  PRIMARY KEY (generation, start));"
    " CREATE TABLE journal (generation bigint, revision bigint, bytes bytea NOT NULL,"
    "  PRIMARY KEY (generation, revision));"
    " CREATE TABLE unfinished (generation bigint PRIMARY KEY, writer bigint NOT NULL,"
    "  renewed bigint NOT NULL);"
    /* Doubles do not compress. */
    " ALTER TABLE snapshots ALTER bytes SET STORAGE EXTERNAL;"
    " ALTER TABLE journal ALTER bytes SET STORAGE EXTERNAL;"
    "END $$";

/* ---- Statements ---- */

static bool start(struct database *database, const char *sql)
{
    return postgres_link_run_once(link_of(database), &(struct query){.sql = sql});
}

static bool execute(struct database *database, const char *sql)
{
    return start(database, sql) && postgres_link_flush(database);
}

static bool transact(struct database *database, enum transaction step)
{
    if (step == COMMIT || step == ROLLBACK)
        return execute(database, step == COMMIT ? "COMMIT" : "ROLLBACK");
    return start(database, step == BEGIN_READ ? "BEGIN ISOLATION LEVEL REPEATABLE READ" : "BEGIN");
}

/* ---- Connecting ---- */

/* What follows dbname overrides the URL and the environment. A standby would answer from the past.
 * SQL_ASCII leaves a name's bytes unconverted. Connecting is the one call that blocks, since only
 * then does libpq keep connect_timeout and go on from a silent host to the next. */
static const char *const KEYWORDS[] = {
    "fallback_application_name", "dbname",          "target_session_attrs",
    "client_encoding",           "connect_timeout", NULL,
};
#define CONNECT_SECONDS "3"
#define VALUES(url)                                                                                \
    ((const char *const[]){"matlunchd", url, "read-write", "SQL_ASCII", CONNECT_SECONDS, NULL})

static bool take_two_integers(void *context, const struct value *columns)
{
    int64_t *facts = context;
    facts[0] = columns[0].integer;
    facts[1] = columns[1].integer;
    return true;
}

/* It rewrites every session's row, so the server may be silent for long. */
static bool upgrade(struct database *database)
{
    log_info("upgrading the store from format 1; nodes of release 0.1.0 cannot use it afterwards");
    link_of(database)->has_long_timeout = true;
    bool ok = execute(database, POSTGRES_FROM_FORMAT_1);
    link_of(database)->has_long_timeout = false;
    return ok;
}

/* Writes nothing to tables of a newer format. */
static bool adopt(struct database *database)
{
    char schema[sizeof SCHEMA + 16];
    snprintf(schema, sizeof schema, SCHEMA, STORE_FORMAT);
    int64_t facts[2] = {0};
    struct query question = {
        .sql = "SELECT version, current_setting('fsync')::bool::int::bigint FROM format",
        .on_row = take_two_integers,
        .context = facts,
    };
    if (!execute(database, SETTINGS) || !start(database, schema) ||
        !postgres_link_run_once(link_of(database), &question) || !postgres_link_flush(database))
        return false;

    int64_t format = facts[0], has_fsync = facts[1];
    if (format == 1)
        return upgrade(database) && adopt(database);
    if (format != STORE_FORMAT)
        snprintf(database->error, sizeof database->error,
                 "the schema matlunch has format %" PRId64 ", and this release's is %d; %s", format,
                 STORE_FORMAT,
                 format > STORE_FORMAT ? "upgrade matlunchd" : "choose another database");
    else if (!has_fsync)
        log_warning("PostgreSQL runs with fsync off, so a power cut can lose acknowledged trials");
    return format == STORE_FORMAT;
}

static bool connect_link(struct postgres_link *link)
{
    return postgres_link_open(link, PQconnectdbParams(KEYWORDS, VALUES(link->url), 1));
}

static bool prepare_or_close(struct database *database)
{
    struct postgres_link *link = link_of(database);
    if (!adopt(database)) {
        postgres_link_close(link);
        return false;
    }
    log_info("sessions are stored in the PostgreSQL database %s at %s port %s",
             PQdb(link->connection), PQhost(link->connection), PQport(link->connection));
    return true;
}

static bool reconnect(struct database *database)
{
    return connect_link(link_of(database)) && prepare_or_close(database);
}

static void close_postgres(struct database *database)
{
    postgres_link_close(link_of(database));
    free(database);
}

/* ---- Opening ---- */

/* An unescaped / in a password makes libpq read its pieces as a port and a database's name, which
 * its errors then quote. The @ after the / gives that away. */
static bool holds_password(const char *url, const PQconninfoOption *settings)
{
    for (; settings->keyword; settings++)
        if (settings->val && *settings->dispchar == '*')
            return true;
    const char *path = strchr(strstr(url, "://") + strlen("://"), '/');
    return path && strchr(path, '@');
}

const char *database_url_mistake(const char *url)
{
    bool is_url = strstr(url, "postgresql://") == url || strstr(url, "postgres://") == url;
    /* libpq's own explanation would quote the URL. */
    PQconninfoOption *settings = is_url ? PQconninfoParse(url, NULL) : NULL;
    if (!settings)
        return "takes a URL such as postgresql://user@host:5432/database?sslmode=verify-full; "
               "check its parameters' names and any % escapes";
    bool is_secret = holds_password(url, settings);
    PQconninfoFree(settings);
    return is_secret ? "must not hold a password, since every user can read a command line; put it "
                       "in ~/.pgpass or the file that PGPASSFILE names (and write any other @ "
                       "after the host as %40)"
                     : NULL;
}

static const char *setting(const PQconninfoOption *settings, const char *keyword)
{
    while (settings->keyword && strcmp(settings->keyword, keyword) != 0)
        settings++;
    return settings->val ? settings->val : "";
}

/* Copies an item of a comma-separated list, in which a lone item stands for all. */
static bool take_item(const char *list, size_t index, char item[static MAX_ITEM])
{
    size_t skipped = 0;
    for (const char *comma; skipped < index && (comma = strchr(list, ',')); skipped++)
        list = comma + 1;
    snprintf(item, MAX_ITEM, "%.*s", (int)strcspn(list, ","), list);
    return skipped == index;
}

/* Whether any host is down or starting. A ping of them all together tells only of the last. */
static bool is_any_host_down(const char *url)
{
    /* This adds the environment's settings to the URL's. */
    PGconn *unfinished = PQconnectStartParams(KEYWORDS, VALUES(url), 1);
    PQconninfoOption *settings = PQconninfo(unfinished);
    PQfinish(unfinished);

    static const char *const keywords[] = {"dbname", "connect_timeout", "host", "hostaddr", "port",
                                           NULL};
    char items[3][MAX_ITEM];
    const char *const values[] = {url, CONNECT_SECONDS, items[0], items[1], items[2], NULL};
    bool is_down = false;
    for (size_t index = 0; settings && !is_down; index++) {
        bool is_listed = false;
        for (size_t i = 0; i < 3; i++)
            is_listed |= take_item(setting(settings, keywords[2 + i]), index, items[i]);
        if (!is_listed)
            break;
        PGPing ping = PQpingParams(keywords, values, 1);
        is_down = ping == PQPING_NO_RESPONSE || ping == PQPING_REJECT;
    }
    PQconninfoFree(settings);
    return is_down;
}

struct database *database_open_postgres(const char *url)
{
    struct postgres_link *link = calloc(1, sizeof *link);
    if (!link) {
        log_error("out of memory");
        return NULL;
    }
    struct database *database = &link->database;
    *database = (struct database){
        .transact = transact,
        .run = postgres_link_run,
        .flush = postgres_link_flush,
        .reconnect = reconnect,
        .close = close_postgres,
        .is_shared = true,
        .is_unreachable = true,
    };
    link->url = url;

    /* A server that is down may come up, but if all answer and refuse, a person is needed. The ping
     * comes first, or one that came up in between would seem to have refused. */
    bool may_come_up = is_any_host_down(url);
    if (connect_link(link) ? prepare_or_close(database) : may_come_up)
        return database;
    log_error("cannot use the --store: %s", database->error);
    close_postgres(database);
    return NULL;
}
