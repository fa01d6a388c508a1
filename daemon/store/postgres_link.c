#include "daemon/store/postgres_link.h"

#include "daemon/runtime/log.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A server that moves no byte for this long is taken for gone. It exceeds lock_timeout. */
    SILENCE_SECONDS = 5,
    LONG_SILENCE_SECONDS = 3600,
    BINARY = 1,
};

/* The fixed numbers of bigint, text and bytea in pg_type. */
static const Oid TYPES[] = {[VALUE_INTEGER] = 20, [VALUE_TEXT] = 25, [VALUE_BYTES] = 17};

/* ---- Failing ---- */

/* libpq gives a line for each host that it tried, with hints on lines that begin with a tab. */
static void explain(struct postgres_link *link, const char *cause)
{
    char *error = link->database.error;
    const char *lead = "PostgreSQL: ";
    *error = '\0';
    for (size_t size; *cause; cause += size + (cause[size] == '\n')) {
        size = strcspn(cause, "\n");
        if (*cause == '\t')
            continue;
        size_t used = strlen(error);
        snprintf(error + used, MAX_ERROR - used, "%s%.*s", lead, (int)size, cause);
        lead = "; ";
    }
}

void postgres_link_close(struct postgres_link *link)
{
    PQfinish(link->connection);
    link->connection = NULL;
    link->awaited_count = 0;
    link->database.is_unreachable = true;
    link->database.is_undone = false;
}

static bool hang_up(struct postgres_link *link, const char *cause)
{
    explain(link, cause);
    postgres_link_close(link);
    return false;
}

static bool hang_up_on_error(struct postgres_link *link)
{
    return hang_up(link, PQerrorMessage(link->connection));
}

/* Whether other statements would fare no better: the connection is ending (classes 08, 25 and 57,
 * which include a server that has become read-only), or another program holds a lock (55P03). */
static bool is_outage(const char *state)
{
    return !state || strncmp(state, "08", 2) == 0 || strncmp(state, "57", 2) == 0 ||
           (strncmp(state, "25", 2) == 0 && strcmp(state, "25P02") != 0) ||
           strcmp(state, "55P03") == 0;
}

static void log_notice(void *unused, const PGresult *notice)
{
    (void)unused;
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
    log_warning("PostgreSQL: %s", message ? message : "a notice without a message");
}

bool postgres_link_open(struct postgres_link *link, PGconn *connection)
{
    link->connection = connection;
    memset(link->is_prepared, 0, sizeof link->is_prepared);
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0 ||
        !PQenterPipelineMode(connection))
        return hang_up_on_error(link);
    PQsetNoticeReceiver(connection, log_notice, NULL);
    link->database.is_unreachable = false;
    return true;
}

/* ---- Receiving ---- */

/* Moves bytes both ways until PQgetResult would not block. */
static bool await_result(struct postgres_link *link)
{
    for (;;) {
        int has_unsent = PQflush(link->connection);
        if (has_unsent < 0)
            return hang_up_on_error(link);
        if (!PQisBusy(link->connection))
            return PQstatus(link->connection) == CONNECTION_OK || hang_up_on_error(link);

        struct pollfd watch = {PQsocket(link->connection), has_unsent ? POLLIN | POLLOUT : POLLIN,
                               0};
        int ready = poll(&watch, 1,
                         (link->has_long_timeout ? LONG_SILENCE_SECONDS : SILENCE_SECONDS) * 1000);
        if (ready == 0)
            return hang_up(link, "the server does not answer");
        if (ready < 0 && errno != EINTR)
            return hang_up(link, strerror(errno));
        if (!PQconsumeInput(link->connection))
            return hang_up_on_error(link);
    }
}

static struct value column_value(const PGresult *result, int row, int column)
{
    struct value value = {
        .type = VALUE_BYTES,
        .data = PQgetvalue(result, row, column),
        .size = (size_t)PQgetlength(result, row, column),
    };
    uint64_t bits;
    if (PQftype(result, column) != TYPES[VALUE_INTEGER] || value.size != sizeof bits)
        return value;
    memcpy(&bits, value.data, sizeof bits);
    return (struct value){.type = VALUE_INTEGER, .integer = (int64_t)be64toh(bits)};
}

static bool deliver_rows(const PGresult *result, const struct awaited *awaited)
{
    for (int row = 0; awaited->on_row && row < PQntuples(result); row++) {
        struct value columns[MAX_COLUMNS] = {0};
        for (int i = 0; i < PQnfields(result) && i < MAX_COLUMNS; i++)
            columns[i] = column_value(result, row, i);
        if (!awaited->on_row(awaited->context, columns))
            return false;
    }
    return true;
}

/* Of several errors, the first is the cause of the rest. */
static void take_error(struct postgres_link *link, const PGresult *result, bool is_first)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (is_first)
        explain(link, message ? message : PQresultErrorMessage(result));
    link->database.is_undone = true;
    if (is_outage(PQresultErrorField(result, PG_DIAG_SQLSTATE)))
        postgres_link_close(link);
}

static void take_result(struct postgres_link *link, PGresult *result, const struct awaited *awaited,
                        bool *all_succeeded)
{
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        if (awaited->is_prepared)
            *awaited->is_prepared = false;
        take_error(link, result, *all_succeeded);
        *all_succeeded = false;
    } else if (*all_succeeded && !deliver_rows(result, awaited)) {
        explain(link, "no memory for its answer");
        *all_succeeded = false;
    } else if (awaited->changed) {
        *awaited->changed = strtoll(PQcmdTuples(result), NULL, 10);
    }
}

/* Reads one command's results, up to the sync that follows it. */
static void receive(struct postgres_link *link, const struct awaited *awaited, bool *all_succeeded)
{
    /* Row by row, so that libpq does not hold a second copy of a whole snapshot. */
    if (awaited->on_row)
        PQsetSingleRowMode(link->connection);
    for (bool has_synced = false; !has_synced && link->connection && await_result(link);) {
        PGresult *result = PQgetResult(link->connection);
        has_synced = result && PQresultStatus(result) == PGRES_PIPELINE_SYNC;
        if (result && !has_synced)
            take_result(link, result, awaited, all_succeeded);
        PQclear(result);
    }
}

bool postgres_link_flush(struct database *database)
{
    struct postgres_link *link = link_of(database);
    bool all_succeeded = true;
    link->database.is_undone = false;
    for (size_t i = 0; i < link->awaited_count; i++)
        receive(link, &link->awaited[i], &all_succeeded);
    link->awaited_count = 0;
    return all_succeeded && link->connection;
}

/* ---- Sending ---- */

static bool make_room(struct postgres_link *link)
{
    return link->connection &&
           (link->awaited_count < MAX_AWAITED || postgres_link_flush(&link->database));
}

/* Each command has a sync of its own. Only after one does the server count the connection as idle,
 * which is how it ends the transaction of a daemon that has been paused. */
static bool expect(struct postgres_link *link, int was_sent, struct awaited awaited)
{
    if (!was_sent || !PQpipelineSync(link->connection))
        return hang_up_on_error(link);
    link->awaited[link->awaited_count++] = awaited;
    return true;
}

static struct awaited result_of(const struct query *query)
{
    return (struct awaited){query->on_row, query->context, query->changed, NULL};
}

static bool prepare(struct postgres_link *link, const char *name, const struct query *query)
{
    bool *is_prepared = &link->is_prepared[query->statement];
    if (*is_prepared)
        return true;
    if (!make_room(link))
        return false;
    Oid types[MAX_COLUMNS];
    for (size_t i = 0; i < query->parameter_count; i++)
        types[i] = TYPES[query->parameters[i].type];
    *is_prepared = true;
    return expect(
        link, PQsendPrepare(link->connection, name, query->sql, (int)query->parameter_count, types),
        (struct awaited){.is_prepared = is_prepared});
}

bool postgres_link_run(struct database *database, const struct query *query)
{
    struct postgres_link *link = link_of(database);
    char name[24];
    snprintf(name, sizeof name, "s%zu", query->statement);
    if (!prepare(link, name, query) || !make_room(link))
        return false;

    uint64_t integers[MAX_COLUMNS];
    const char *values[MAX_COLUMNS];
    int sizes[MAX_COLUMNS], formats[MAX_COLUMNS];
    for (size_t i = 0; i < query->parameter_count; i++) {
        const struct value *value = &query->parameters[i];
        bool is_integer = value->type == VALUE_INTEGER;
        integers[i] = htobe64((uint64_t)value->integer);
        values[i] = is_integer ? (const char *)&integers[i] : value->data;
        sizes[i] = (int)(is_integer ? sizeof integers[i] : value->size);
        formats[i] = BINARY;
    }
    return expect(link,
                  PQsendQueryPrepared(link->connection, name, (int)query->parameter_count, values,
                                      sizes, formats, BINARY),
                  result_of(query));
}

bool postgres_link_run_once(struct postgres_link *link, const struct query *query)
{
    return make_room(link) && expect(link,
                                     PQsendQueryParams(link->connection, query->sql, 0, NULL, NULL,
                                                       NULL, NULL, BINARY),
                                     result_of(query));
}
