#include "daemon/session/state_counts.h"

#include "daemon/runtime/runtime.h"

#include <string.h>

enum {
    RECOUNT_MILLISECONDS = 5000
};

/* A count may lag behind another daemon's change, so it is kept from going below 0. */
static void add(struct state_counts *counts, const char *state, int64_t sessions)
{
    const char *(*word)(size_t) = matlunch_field_info(MATLUNCH_STATE)->word;
    for (size_t i = 0; word(i); i++)
        if (strcmp(state, word(i)) == 0 && (int64_t)counts->sessions[i] + sessions >= 0)
            counts->sessions[i] += (uint64_t)sessions;
}

void state_counts_move(struct state_counts *counts, const char *from, const char *to)
{
    if (strcmp(from, to) != 0) {
        add(counts, from, -1);
        add(counts, to, 1);
    }
}

/* The store answers in order, so this count holds exactly the writes that have come back. */
static void on_counted(struct store_request *request)
{
    struct state_counts *counts = OWNER(request, struct state_counts, request);
    counts->is_asking = false;
    if (request->outcome != OUTCOME_DONE)
        return;
    counts->is_stale = store_is_shared(counts->store);
    memset(counts->sessions, 0, sizeof counts->sessions);
    for (size_t i = 0; i < MAX_STATES; i++)
        add(counts, request->counts[i].state, (int64_t)request->counts[i].sessions);
}

static void recount(uv_timer_t *timer)
{
    struct state_counts *counts = OWNER(timer, struct state_counts, timer);
    if (!counts->is_stale || counts->is_asking)
        return;
    counts->is_asking = true;
    counts->request = (struct store_request){.kind = STORE_COUNT, .name = "", .done = on_counted};
    store_send(counts->store, &counts->request);
}

void state_counts_init(struct state_counts *counts, uv_loop_t *loop, struct store *store)
{
    *counts = (struct state_counts){.store = store, .is_stale = true};
    if (!store)
        return;
    uv_timer_init(loop, &counts->timer);
    uv_timer_start(&counts->timer, recount, 0, RECOUNT_MILLISECONDS);
    uv_unref((uv_handle_t *)&counts->timer);
}
