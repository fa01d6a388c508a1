#include "daemon/store/clerk.h"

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
static void note_success(struct clerk *clerk)
{
    atomic_store(&clerk->is_healthy, true);
    if (*clerk->logged_cause)
        log_info("storage works again");
    *clerk->logged_cause = '\0';
}

static void note_failure(struct clerk *clerk, struct errand *errand)
{
    struct database *database = clerk->database;
    if (errand) {
        errand->outcome = OUTCOME_FAILED;
        snprintf(errand->cause, sizeof errand->cause, "%s", database->error);
    }
    atomic_store(&clerk->is_healthy, false);
    uint64_t now = uv_hrtime();
    if (now >= clerk->quiet_until && strcmp(clerk->logged_cause, database->error) != 0) {
        log_error("storage failed: %s", database->error);
        snprintf(clerk->logged_cause, sizeof clerk->logged_cause, "%s", database->error);
        clerk->quiet_until = now + LOG_NANOSECONDS;
    }
    clerk->must_sweep = true;
    /* Reconnecting can take seconds, so what is queued must be refused first. */
    if (database->is_unreachable)
        clerk->tidy_at = now + TIDY_NANOSECONDS;
}

static void roll_back(struct database *database)
{
    char cause[sizeof database->error];
    memcpy(cause, database->error, sizeof cause);
    database->transact(database, ROLLBACK);
    memcpy(database->error, cause, sizeof cause);
}

/* Ends a write transaction whose statements succeeded, or did not. */
static enum attempt conclude(struct clerk *clerk, bool succeeded)
{
    struct database *database = clerk->database;
    if (succeeded && database->transact(database, COMMIT)) {
        note_success(clerk);
        return COMMITTED;
    }
    enum attempt attempt = succeeded && !database->is_undone ? IN_DOUBT : ROLLED_BACK;
    roll_back(database);
    return attempt;
}

static void finish(struct clerk *clerk, struct errand **errands, size_t count)
{
    struct errands finished = TAILQ_HEAD_INITIALIZER(finished);
    for (size_t i = 0; i < count; i++) {
        TAILQ_REMOVE(&clerk->waiting, errands[i], link);
        TAILQ_INSERT_TAIL(&finished, errands[i], link);
    }
    clerk->deliver(clerk, &finished);
}

static bool is_look_up(const struct errand *errand)
{
    return errand->kind == ERRAND_FIND || errand->kind == ERRAND_CHECK;
}

/* Runs one group, and says whether more may be waiting. */
static bool run_look_ups(struct clerk *clerk)
{
    struct errand *group[MAX_GROUP], *errand = TAILQ_FIRST(&clerk->waiting);
    size_t count = 0;
    for (; errand && count < MAX_GROUP; errand = TAILQ_NEXT(errand, link))
        if (is_look_up(errand))
            group[count++] = errand;
    if (count == 0)
        return false;
    /* One damaged row must not fail the others. */
    if (!tables_look_up(clerk->database, group, count))
        for (size_t i = 0; i < count; i++)
            if (count == 1 || !tables_look_up(clerk->database, &group[i], 1))
                note_failure(clerk, group[i]);
    finish(clerk, group, count);
    return count == MAX_GROUP;
}

/* Leaves only writes waiting. */
static void run_reads(struct clerk *clerk)
{
    while (run_look_ups(clerk))
        continue;
    for (struct errand *errand = TAILQ_FIRST(&clerk->waiting), *next; errand; errand = next) {
        next = TAILQ_NEXT(errand, link);
        if (errand->kind == ERRAND_WRITE)
            continue;
        if (!tables_read(clerk->database, errand)) {
            roll_back(clerk->database);
            note_failure(clerk, errand);
        }
        finish(clerk, &errand, 1);
    }
}

static void commit_group(struct clerk *clerk, struct errand **group, size_t count)
{
    struct database *database = clerk->database;
    bool has_begun = database->transact(database, BEGIN_WRITE);
    enum attempt attempt = conclude(clerk, has_begun && tables_write(database, group, count));

    for (size_t i = 0; i < count; i++) {
        if (attempt == COMMITTED) {
            clerk->may_reclaim |= group[i]->row.version.generation == 0;
            clerk->must_sweep |= group[i]->outcome == OUTCOME_STALE && group[i]->staged > 0;
        } else if (attempt == ROLLED_BACK && has_begun && count > 1) {
            /* One damaged session must not fail those that shared its transaction. */
            commit_group(clerk, &group[i], 1);
        } else {
            note_failure(clerk, group[i]);
        }
    }
}

static size_t bytes_left(const struct errand *errand)
{
    return errand->snapshot.size - errand->staged + errand->journal.size;
}

static bool needs_staging(const struct errand *errand)
{
    return errand->snapshot.size - errand->staged > PART_SIZE;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(struct errand *const *)left)->name, (*(struct errand *const *)right)->name);
}

static void run_small_writes(struct clerk *clerk)
{
    struct errand *group[MAX_GROUP], *errand;
    size_t count = 0, bytes = 0;
    TAILQ_FOREACH (errand, &clerk->waiting, link) {
        if (count == MAX_GROUP || bytes >= MAX_GROUP_BYTES)
            break;
        if (!needs_staging(errand)) {
            group[count++] = errand;
            bytes += bytes_left(errand);
        }
    }
    if (count == 0)
        return;
    /* Daemons that lock rows in one order cannot deadlock. */
    qsort(group, count, sizeof(struct errand *), compare_names);
    commit_group(clerk, group, count);
    finish(clerk, group, count);
}

static void stage_one_part(struct clerk *clerk)
{
    struct database *database = clerk->database;
    struct errand *errand = TAILQ_FIRST(&clerk->waiting);
    while (errand && !needs_staging(errand))
        errand = TAILQ_NEXT(errand, link);
    if (!errand)
        return;

    if (conclude(clerk, database->transact(database, BEGIN_WRITE) &&
                            tables_stage(database, errand, clerk->writer)) != COMMITTED) {
        note_failure(clerk, errand);
        finish(clerk, &errand, 1);
        return;
    }
    errand->staged += PART_SIZE;
    TAILQ_REMOVE(&clerk->waiting, errand, link);
    TAILQ_INSERT_TAIL(&clerk->waiting, errand, link);
}

void clerk_work(struct clerk *clerk)
{
    run_reads(clerk);
    run_small_writes(clerk);
    stage_one_part(clerk);
}

static bool sweep(struct clerk *clerk)
{
    struct database *database = clerk->database;
    bool found_one = false;
    if ((database->is_unreachable && !database->reconnect(database)) ||
        conclude(clerk, database->transact(database, BEGIN_WRITE) &&
                            tables_sweep(database, clerk->writer, &found_one)) != COMMITTED)
        return false;
    clerk->must_sweep = found_one;
    clerk->may_reclaim |= found_one;
    return true;
}

/* Looks for what other daemons have left behind, and so notices a server that has gone. */
static bool patrol(struct clerk *clerk)
{
    uint64_t generation;
    bool ok = tables_find_abandoned(clerk->database, clerk->writer, &generation);
    clerk->must_sweep = generation != 0;
    return ok;
}

bool clerk_tidy(struct clerk *clerk)
{
    struct database *database = clerk->database;
    if (uv_hrtime() < clerk->tidy_at)
        return false;
    bool ok = true;
    if (clerk->must_sweep)
        ok = sweep(clerk);
    else if (clerk->may_reclaim)
        clerk->may_reclaim = database->reclaim(database);
    else if (database->is_shared)
        ok = patrol(clerk);
    if (!ok)
        note_failure(clerk, NULL);
    bool has_more = ok && (clerk->must_sweep || clerk->may_reclaim);
    if (!has_more)
        clerk->tidy_at = uv_hrtime() + TIDY_NANOSECONDS;
    return has_more;
}
