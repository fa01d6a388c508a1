/* The requests as SQL, the same for every driver. docs/reliability.md describes the tables.
 * Each function returns false when the database fails, and the cause is in its `error`. */
#ifndef STORE_TABLES_H
#define STORE_TABLES_H

#include "daemon/store/database.h"
#include "daemon/store/store_request.h"

enum {
    MAX_GROUP = 512, /* requests that are run together */
};

/* Runs finds and checks in one round trip, and sets their outcomes unless the database fails. */
bool tables_look_up(struct database *database, struct store_request *const *group, size_t count);

/* Runs a read, a count, a booking or one step of a list, and sets its outcome unless the database
 * fails. Sets `has_more` if the list needs another step. */
bool tables_read(struct database *database, struct store_request *request, bool *has_more);

/* Finds a staged snapshot that will never be finished, or gives 0. `writer` must have none under
 * way. */
bool tables_find_abandoned(struct database *database, uint64_t writer, uint64_t *generation);

/* ---- These run in the caller's write transaction, and may fail as late as its commit. ---- */

/* Runs writes, and sets their outcomes unless the database fails. */
bool tables_write(struct database *database, struct store_request *const *group, size_t count);

/* Stores the next part of a large snapshot, to which no session refers yet. */
bool tables_stage(struct database *database, const struct store_request *request, uint64_t writer);

/* Drops one abandoned snapshot, if there is one. It always writes, so its
 * commit also shows that the database works. */
bool tables_sweep(struct database *database, uint64_t writer, bool *found_one);

#endif
