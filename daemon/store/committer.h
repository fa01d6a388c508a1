/* Turns requests into transactions: small writes share a commit, and large ones are spread over
 * many. It blocks, and runs on the store's thread. */
#ifndef STORE_COMMITTER_H
#define STORE_COMMITTER_H

#include "daemon/store/database.h"
#include "daemon/store/store_request.h"

#include <stdatomic.h>

struct committer {
    struct database *database;
    uint64_t writer; /* marks this daemon's unfinished snapshots */
    struct store_requests waiting;
    void (*deliver)(struct committer *committer,
                    struct store_requests *finished); /* empties the list */
    bool must_sweep;
    bool may_reclaim;
    atomic_bool is_healthy;        /* whether the last write, or any request since, succeeded */
    char logged_cause[MAX_ERROR];  /* of the failure that the log last told of, until it is over */
    uint64_t tidy_at, quiet_until; /* by uv_hrtime */
};

/* Runs the waiting reads, one group of writes, and one part of a large snapshot. */
void committer_work(struct committer *committer);

/* With nothing waiting: takes one step of housekeeping, and says whether to take another now. After
 * a failure this is also how health returns. */
bool committer_tidy(struct committer *committer);

#endif
