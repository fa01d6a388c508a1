/* How many monitors are in each state, whether they are in memory or only stored. This daemon's own
 * changes count as soon as they are stored, and other daemons' within a few seconds. */
#ifndef SESSION_STATE_COUNTS_H
#define SESSION_STATE_COUNTS_H

#include "daemon/store/store.h"

struct state_counts {
    uint64_t sessions[MAX_STATES]; /* by enum matlunch_watch */
    bool is_stale;                 /* so the store will be asked again */
    bool is_asking;
    struct store *store;
    struct store_request request;
    uv_timer_t timer;
};

/* `store` may be NULL. */
void state_counts_init(struct state_counts *counts, uv_loop_t *loop, struct store *store);

/* One session has changed its state. A state is empty for a session that is no monitor, or gone. */
void state_counts_move(struct state_counts *counts, const char *from, const char *to);

#endif
