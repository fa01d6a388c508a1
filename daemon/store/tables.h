/* The errands as SQL, the same for every driver. docs/reliability.md describes the tables.
 * Each function returns false when the database fails, and the cause is in its `error`. */
#ifndef STORE_TABLES_H
#define STORE_TABLES_H

#include "daemon/store/database.h"
#include "daemon/store/errand.h"

enum {
    MAX_GROUP = 512, /* errands that are run together */
};

/* Runs finds and checks in one round trip, and sets their outcomes unless the database fails. */
bool tables_look_up(struct database *database, struct errand *const *group, size_t count);

/* Runs a read, a list or a booking, and sets its outcome unless the database fails. */
bool tables_read(struct database *database, struct errand *errand);

/* Finds a staged snapshot that will never be finished, or gives 0. `writer` must have none under
 * way. */
bool tables_find_abandoned(struct database *database, uint64_t writer, uint64_t *generation);

/* ---- The rest run inside the caller's write transaction, and may fail as late as its commit. ----
 */

/* Runs writes, and sets their outcomes unless the database fails. */
bool tables_write(struct database *database, struct errand *const *group, size_t count);

/* Stores the next part of a large snapshot, to which no session refers yet. */
bool tables_stage(struct database *database, const struct errand *errand, uint64_t writer);

/* Drops one abandoned snapshot, if there is one. It always writes, so its
 * commit also shows that the database works. */
bool tables_sweep(struct database *database, uint64_t writer, bool *found_one);

#endif
