#include "daemon/store/committer.h"

#include "daemon/runtime/log.h"
#include "daemon/store/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum {
    MAX_GROUP_BYTES = 2 * PART_SIZE,
};

/* The least time between rounds of housekeeping, and between failures in the log. */
static const uint64_t TIDY_NANOSECONDS = 400000000;
static const uint64_t LOG_NANOSECONDS = 10000000000;

enum attempt {
    COMMITTED,
    ROLLED_BACK, /* certainly not written */
    IN_DOUBT,
};

/* Only changes of health are logged, and not all of those: on a disk that is nearly full, small
 * writes succeed and large ones fail. */
static void note_success(struct committer *committer)
{
    atomic_store(&committer->is_healthy, true);
    if (*committer->logged_cause)
        log_info("storage works again");
    *committer->logged_cause = '\0';
}

static void note_failure(struct committer *committer, struct store_request *request)
{
    struct database *database = committer->database;
    if (request)
        store_request_fail(request, database->error);
    atomic_store(&committer->is_healthy, false);
    uint64_t now = uv_hrtime();
    if (now >= committer->quiet_until && strcmp(committer->logged_cause, database->error) != 0) {
        log_error("storage failed: %s", database->error);
        snprintf(committer->logged_cause, sizeof committer->logged_cause, "%s", database->error);
        committer->quiet_until = now + LOG_NANOSECONDS;
    }
    committer->must_sweep = true;
    /* Reconnecting can take seconds, so what is queued must be refused first. */
    if (database->is_unreachable)
        committer->tidy_at = now + TIDY_NANOSECONDS;
}

static void roll_back(struct database *database)
{
    char cause[sizeof database->error];
    memcpy(cause, database->error, sizeof cause);
    database->transact(database, ROLLBACK);
    memcpy(database->error, cause, sizeof cause);
}

/* Ends a write transaction whose statements succeeded, or did not. */
static enum attempt conclude(struct committer *committer, bool succeeded)
{
    struct database *database = committer->database;
    if (succeeded && database->transact(database, COMMIT)) {
        note_success(committer);
        return COMMITTED;
    }
    enum attempt attempt = succeeded && !database->is_undone ? IN_DOUBT : ROLLED_BACK;
    roll_back(database);
    return attempt;
}

/* Whether a write that has just failed is worth trying again. It is then certainly not written. */
static bool make_room(struct database *database)
{
    return database->make_room && database->make_room(database);
}

static void finish(struct committer *committer, struct store_request **requests, size_t count)
{
    struct store_requests finished = TAILQ_HEAD_INITIALIZER(finished);
    for (size_t i = 0; i < count; i++) {
        TAILQ_REMOVE(&committer->waiting, requests[i], link);
        TAILQ_INSERT_TAIL(&finished, requests[i], link);
    }
    committer->deliver(committer, &finished);
}

static bool is_look_up(const struct store_request *request)
{
    return request->kind == STORE_FIND || request->kind == STORE_CHECK;
}

/* Runs one group, and says whether more may be waiting. */
static bool run_look_ups(struct committer *committer)
{
    struct store_request *group[MAX_GROUP], *request = TAILQ_FIRST(&committer->waiting);
    size_t count = 0;
    for (; request && count < MAX_GROUP; request = TAILQ_NEXT(request, link))
        if (is_look_up(request))
            group[count++] = request;
    if (count == 0)
        return false;
    /* One damaged row must not fail the others. */
    if (!tables_look_up(committer->database, group, count))
        for (size_t i = 0; i < count; i++)
            if (count == 1 || !tables_look_up(committer->database, &group[i], 1))
                note_failure(committer, group[i]);
    finish(committer, group, count);
    return count == MAX_GROUP;
}

/* Leaves only writes and unfinished lists waiting. */
static void run_reads(struct committer *committer)
{
    while (run_look_ups(committer))
        continue;
    for (struct store_request *request = TAILQ_FIRST(&committer->waiting), *next; request;
         request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->kind == STORE_WRITE)
            continue;
        bool has_more = false;
        if (!tables_read(committer->database, request, &has_more)) {
            roll_back(committer->database);
            note_failure(committer, request);
        }
        if (!has_more)
            finish(committer, &request, 1);
    }
}

static void commit_group(struct committer *committer, struct store_request **group, size_t count)
{
    struct database *database = committer->database;
    bool has_begun = database->transact(database, BEGIN_WRITE);
    enum attempt attempt = conclude(committer, has_begun && tables_write(database, group, count));
    if (attempt != COMMITTED && make_room(database)) {
        commit_group(committer, group, count);
        return;
    }

    for (size_t i = 0; i < count; i++) {
        if (attempt == COMMITTED) {
            committer->may_reclaim |= group[i]->row.version.generation == 0;
            committer->must_sweep |= group[i]->outcome == OUTCOME_STALE && group[i]->staged > 0;
        } else if (attempt == ROLLED_BACK && has_begun && count > 1) {
            /* One damaged session must not fail those that shared its transaction. */
            commit_group(committer, &group[i], 1);
        } else {
            note_failure(committer, group[i]);
        }
    }
}

static size_t bytes_left(const struct store_request *request)
{
    return request->snapshot.size - request->staged + request->journal.size;
}

static bool needs_staging(const struct store_request *request)
{
    return request->snapshot.size - request->staged > PART_SIZE;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(struct store_request *const *)left)->name,
                  (*(struct store_request *const *)right)->name);
}

static void run_small_writes(struct committer *committer)
{
    struct store_request *group[MAX_GROUP], *request;
    size_t count = 0, bytes = 0;
    TAILQ_FOREACH (request, &committer->waiting, link) {
        if (count == MAX_GROUP || bytes >= MAX_GROUP_BYTES)
            break;
        if (request->kind == STORE_WRITE && !needs_staging(request)) {
            group[count++] = request;
            bytes += bytes_left(request);
        }
    }
    if (count == 0)
        return;
    /* Daemons that lock rows in one order cannot deadlock. */
    qsort(group, count, sizeof(struct store_request *), compare_names);
    commit_group(committer, group, count);
    finish(committer, group, count);
}

static void stage_one_part(struct committer *committer)
{
    struct database *database = committer->database;
    struct store_request *request = TAILQ_FIRST(&committer->waiting);
    while (request && !needs_staging(request))
        request = TAILQ_NEXT(request, link);
    if (!request)
        return;

    if (conclude(committer, database->transact(database, BEGIN_WRITE) &&
                                tables_stage(database, request, committer->writer)) != COMMITTED) {
        if (make_room(database))
            return;
        note_failure(committer, request);
        finish(committer, &request, 1);
        return;
    }
    request->staged += PART_SIZE;
    TAILQ_REMOVE(&committer->waiting, request, link);
    TAILQ_INSERT_TAIL(&committer->waiting, request, link);
}

void committer_work(struct committer *committer)
{
    run_reads(committer);
    run_small_writes(committer);
    stage_one_part(committer);
}

static bool sweep(struct committer *committer)
{
    struct database *database = committer->database;
    bool found_one = false;
    if ((database->is_unreachable && !database->reconnect(database)) ||
        conclude(committer, database->transact(database, BEGIN_WRITE) &&
                                tables_sweep(database, committer->writer, &found_one)) != COMMITTED)
        return false;
    committer->must_sweep = found_one;
    committer->may_reclaim |= found_one;
    return true;
}

/* Looks for what other daemons have left behind, and so notices a server that has gone. */
static bool look_for_abandoned(struct committer *committer)
{
    uint64_t generation;
    bool ok = tables_find_abandoned(committer->database, committer->writer, &generation);
    committer->must_sweep = generation != 0;
    return ok;
}

bool committer_tidy(struct committer *committer)
{
    struct database *database = committer->database;
    if (uv_hrtime() < committer->tidy_at)
        return false;
    bool ok = true;
    if (committer->must_sweep)
        ok = sweep(committer);
    else if (committer->may_reclaim)
        committer->may_reclaim = database->reclaim && database->reclaim(database);
    else if (database->is_shared)
        ok = look_for_abandoned(committer);
    if (!ok && make_room(database))
        return committer_tidy(committer);
    if (!ok)
        note_failure(committer, NULL);
    bool has_more = ok && (committer->must_sweep || committer->may_reclaim);
    if (!has_more)
        committer->tidy_at = uv_hrtime() + TIDY_NANOSECONDS;
    return has_more;
}
