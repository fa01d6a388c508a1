/* The shared driver: the schema `matlunch` in a PostgreSQL database that several daemons use. */
#include "daemon/runtime/log.h"
#include "daemon/store/postgres_link.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct postgres {
    struct database database;
    const char *url;
    struct postgres_link link;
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
    "  t bigint NOT NULL, learner text NOT NULL, n bigint NOT NULL, memory bigint NOT NULL,"
    "  booked_until timestamptz NOT NULL DEFAULT '-infinity') WITH (fillfactor = 50);"
    " CREATE TABLE snapshots (generation bigint, start bigint, bytes bytea NOT NULL,"
    "  PRIMARY KEY (generation, start));"
    " CREATE TABLE journal (generation bigint, t bigint, bytes bytea NOT NULL,"
    "  PRIMARY KEY (generation, t));"
    " CREATE TABLE unfinished (generation bigint PRIMARY KEY, writer bigint NOT NULL,"
    "  started bigint NOT NULL);"
    /* Doubles do not compress. */
    " ALTER TABLE snapshots ALTER bytes SET STORAGE EXTERNAL;"
    " ALTER TABLE journal ALTER bytes SET STORAGE EXTERNAL;"
    "END $$";

/* ---- Statements ---- */

static struct postgres_link *link_of(struct database *database)
{
    return &((struct postgres *)database)->link;
}

static bool run(struct database *database, const struct query *query)
{
    return postgres_link_run(link_of(database), query);
}

static bool settle(struct database *database)
{
    return postgres_link_settle(link_of(database));
}

static bool start(struct database *database, const char *sql)
{
    return postgres_link_run_once(link_of(database), &(struct query){.sql = sql});
}

static bool transact(struct database *database, enum transaction step)
{
    switch (step) {
    case BEGIN_READ:
        return start(database, "BEGIN ISOLATION LEVEL REPEATABLE READ");
    case BEGIN_WRITE:
        return start(database, "BEGIN");
    case COMMIT:
        return start(database, "COMMIT") && settle(database);
    default:
        return start(database, "ROLLBACK") && settle(database);
    }
}

/* Autovacuum sees to it. */
static bool reclaim(struct database *database)
{
    (void)database;
    return false;
}

/* ---- Connecting ---- */

/* What follows dbname overrides the URL and the environment. A standby would answer from the past.
 * SQL_ASCII leaves a name's bytes unconverted. Connecting is the one call that blocks, since only
 * then does libpq keep connect_timeout and go on from a silent host to the next. */
static const char *const KEYWORDS[] = {
    "fallback_application_name", "dbname",          "target_session_attrs",
    "client_encoding",           "connect_timeout", NULL,
};
#define VALUES(url) ((const char *const[]){"matlunchd", url, "read-write", "SQL_ASCII", "3", NULL})

static bool take_facts(void *context, const struct value *columns)
{
    int64_t *facts = context;
    facts[0] = columns[0].integer;
    facts[1] = columns[1].integer;
    return true;
}

/* Writes nothing to tables that are not of this format. */
static bool adopt(struct database *database)
{
    char schema[sizeof SCHEMA + 16];
    snprintf(schema, sizeof schema, SCHEMA, STORE_FORMAT);
    int64_t facts[2] = {0};
    struct query question = {
        .sql = "SELECT version, current_setting('fsync')::bool::int::bigint FROM format",
        .on_row = take_facts,
        .context = facts,
    };
    if (!start(database, SETTINGS) || !settle(database) || !start(database, schema) ||
        !postgres_link_run_once(link_of(database), &question) || !settle(database))
        return false;

    int64_t format = facts[0], has_fsync = facts[1];
    if (format != STORE_FORMAT)
        snprintf(database->error, sizeof database->error,
                 "the schema matlunch has format %" PRId64 ", and this release's is %d; %s", format,
                 STORE_FORMAT,
                 format > STORE_FORMAT ? "upgrade matlunchd" : "choose another database");
    else if (!has_fsync)
        log_warning("PostgreSQL runs with fsync off, so a power cut can lose acknowledged trials");
    return format == STORE_FORMAT;
}

static bool reconnect(struct database *database)
{
    struct postgres *postgres = (struct postgres *)database;
    if (!postgres_link_open(&postgres->link, PQconnectdbParams(KEYWORDS, VALUES(postgres->url), 1)))
        return false;
    if (!adopt(database)) {
        postgres_link_close(&postgres->link);
        return false;
    }
    PGconn *connection = postgres->link.connection;
    log_info("sessions are stored in the PostgreSQL database %s at %s port %s", PQdb(connection),
             PQhost(connection), PQport(connection));
    return true;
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

struct database *database_open_postgres(const char *url)
{
    struct postgres *postgres = calloc(1, sizeof *postgres);
    if (!postgres) {
        log_error("out of memory");
        return NULL;
    }
    struct database *database = &postgres->database;
    *database = (struct database){
        .transact = transact,
        .run = run,
        .settle = settle,
        .reclaim = reclaim,
        .reconnect = reconnect,
        .close = close_postgres,
        .is_shared = true,
        .is_unreachable = true,
    };
    postgres->url = url;
    postgres->link.database = database;

    /* A server that is down may come up, but one that answers and refuses needs a person. */
    PGPing ping = PQpingParams(KEYWORDS, VALUES(url), 1);
    if (ping == PQPING_NO_RESPONSE || ping == PQPING_REJECT || reconnect(database))
        return database;
    log_error("cannot use the --store: %s", database->error);
    close_postgres(database);
    return NULL;
}
