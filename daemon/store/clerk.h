/* Turns errands into transactions: small writes share a commit, and large ones are spread over
 * many. It blocks, and runs on the store's thread. */
#ifndef STORE_CLERK_H
#define STORE_CLERK_H

#include "daemon/store/database.h"
#include "daemon/store/errand.h"

#include <stdatomic.h>

struct clerk {
    struct database *database;
    uint64_t writer; /* marks this daemon's unfinished snapshots */
    struct errands waiting;
    void (*deliver)(struct clerk *clerk, struct errands *finished); /* empties the list */
    bool must_sweep;
    bool may_reclaim;
    atomic_bool is_healthy;        /* whether the last write, or any errand since, succeeded */
    char logged_cause[256];        /* of the failure that the log last told of, until it is over */
    uint64_t tidy_at, quiet_until; /* by uv_hrtime */
};

/* Runs the waiting reads, one group of writes, and one part of a large snapshot. */
void clerk_work(struct clerk *clerk);

/* With nothing waiting: takes one step of housekeeping, and says whether to take another now. After
 * a failure this is also how health returns. */
bool clerk_tidy(struct clerk *clerk);

#endif
