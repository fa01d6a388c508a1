/* The tables of format 1, which release 0.1.0 wrote, and the SQL that turns them into format 2.
 * Each is one transaction. Snapshots and journal entries name their own format, and are left alone.
 *
 * A daemon of 0.1.0 may still be connected. Everything that it asks about a session names the
 * column `t`, and its health check names `started`. Both names go, so from then on it can neither
 * read nor write a session, and reports itself unhealthy. */
#ifndef STORE_FORMAT_1_H
#define STORE_FORMAT_1_H

#define FORMAT_1_CHANGES                                                                           \
    " ALTER TABLE sessions RENAME t TO revision;"                                                  \
    " ALTER TABLE unfinished RENAME started TO renewed;"                                           \
    " ALTER TABLE journal RENAME t TO revision;"                                                   \
    " ALTER TABLE sessions ADD trials bigint NOT NULL DEFAULT 0;"                                  \
    " ALTER TABLE sessions ADD state text NOT NULL DEFAULT '';"                                    \
    " UPDATE sessions SET trials = revision;"                                                      \
    " CREATE INDEX sessions_by_state ON sessions (state, name) WHERE state <> '';"

/* 0.1.0 left deleted sessions in the file, so the store starts marked for erasing. */
static const char SQLITE_FROM_FORMAT_1[] =
    "BEGIN IMMEDIATE;" FORMAT_1_CHANGES
    " CREATE TABLE erasing (is_due INTEGER PRIMARY KEY); INSERT INTO erasing VALUES (1);"
    " PRAGMA user_version = 2; COMMIT;";

/* Of daemons that start together, one upgrades while the rest wait at the row of `format`. The
 * tables are locked in the order in which 0.1.0 takes them, so neither side deadlocks. */
static const char POSTGRES_FROM_FORMAT_1[] =
    "DO $$ BEGIN"
    " SET LOCAL lock_timeout = 0;"
    " UPDATE format SET version = 2 WHERE version = 1;"
    " IF NOT FOUND THEN RETURN; END IF;"
    " SET LOCAL lock_timeout = '4s';" FORMAT_1_CHANGES "END $$";

#endif
