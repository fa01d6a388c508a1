#include "daemon/store/store.h"

#include "daemon/runtime/log.h"
#include "daemon/runtime/runtime.h"
#include "daemon/store/committer.h"

#include <stdio.h>
#include <stdlib.h>

static const uint64_t RETRY_NANOSECONDS = 500000000;

struct store {
    struct committer committer;
    uv_thread_t thread;
    uv_async_t wakeup;
    size_t outstanding; /* the loop's count; `wakeup` keeps the loop alive while it is not 0 */

    uv_mutex_t mutex; /* guards the rest */
    uv_cond_t has_requests;
    struct store_requests inbox;
    struct store_requests outbox;
    bool is_closing;
    char outage[MAX_ERROR]; /* why the database is unreachable, or empty */
};

/* With the mutex held. During an outage no request waits for the thread, which may be reconnecting,
 * so requests are refused quickly however many there are. */
static void refuse_inbox_in_outage(struct store *store)
{
    if (!*store->outage || store_is_healthy(store))
        return;
    struct store_request *request;
    TAILQ_FOREACH (request, &store->inbox, link) {
        store_request_fail(request, store->outage);
    }
    TAILQ_CONCAT(&store->outbox, &store->inbox, link);
    uv_async_send(&store->wakeup);
}

/* ---- On the store's thread ---- */

static void deliver(struct committer *committer, struct store_requests *finished)
{
    struct store *store = OWNER(committer, struct store, committer);
    uv_mutex_lock(&store->mutex);
    TAILQ_CONCAT(&store->outbox, finished, link);
    uv_mutex_unlock(&store->mutex);
    uv_async_send(&store->wakeup);
}

/* Returns false when the store is closing. */
static bool take_requests(struct store *store, bool may_wait)
{
    const struct database *database = store->committer.database;
    uv_mutex_lock(&store->mutex);
    snprintf(store->outage, sizeof store->outage, "%s",
             database->is_unreachable ? database->error : "");
    refuse_inbox_in_outage(store);
    if (may_wait && TAILQ_EMPTY(&store->inbox) && !store->is_closing)
        (void)uv_cond_timedwait(&store->has_requests, &store->mutex, RETRY_NANOSECONDS);
    TAILQ_CONCAT(&store->committer.waiting, &store->inbox, link);
    bool is_open = !store->is_closing;
    uv_mutex_unlock(&store->mutex);
    return is_open;
}

static void run_thread(void *argument)
{
    struct store *store = argument;
    struct committer *committer = &store->committer;
    for (bool has_more = true; take_requests(store, !has_more);) {
        committer_work(committer);
        has_more = !TAILQ_EMPTY(&committer->waiting) || committer_tidy(committer);
    }
}

/* ---- On the loop ---- */

static void on_finished(uv_async_t *wakeup)
{
    struct store *store = OWNER(wakeup, struct store, wakeup);
    struct store_requests finished = TAILQ_HEAD_INITIALIZER(finished);
    uv_mutex_lock(&store->mutex);
    TAILQ_CONCAT(&finished, &store->outbox, link);
    uv_mutex_unlock(&store->mutex);

    for (struct store_request *request = TAILQ_FIRST(&finished), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        store->outstanding--;
        request->done(request);
    }
    if (store->outstanding == 0)
        uv_unref((uv_handle_t *)wakeup);
}

void store_send(struct store *store, struct store_request *request)
{
    store->outstanding++;
    uv_ref((uv_handle_t *)&store->wakeup);
    uv_mutex_lock(&store->mutex);
    TAILQ_INSERT_TAIL(&store->inbox, request, link);
    refuse_inbox_in_outage(store);
    bool has_requests = !TAILQ_EMPTY(&store->inbox);
    uv_mutex_unlock(&store->mutex);
    if (has_requests)
        uv_cond_signal(&store->has_requests);
}

static void free_store(uv_handle_t *wakeup)
{
    struct store *store = OWNER(wakeup, struct store, wakeup);
    store->committer.database->close(store->committer.database);
    uv_cond_destroy(&store->has_requests);
    uv_mutex_destroy(&store->mutex);
    free(store);
}

struct store *store_open(uv_loop_t *loop, struct database *database)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store || uv_mutex_init(&store->mutex) || uv_cond_init(&store->has_requests) ||
        uv_async_init(loop, &store->wakeup, on_finished)) {
        log_error("cannot start the store: out of memory or descriptors");
        database->close(database);
        free(store);
        return NULL;
    }
    uv_unref((uv_handle_t *)&store->wakeup);
    store->committer = (struct committer){
        .database = database,
        .writer = draw_generation(),
        .deliver = deliver,
        .must_sweep = true,
        .may_reclaim = true,
        .is_healthy = true,
    };
    TAILQ_INIT(&store->committer.waiting);
    TAILQ_INIT(&store->inbox);
    TAILQ_INIT(&store->outbox);

    /* A killed daemon may have left a commit written but not synced. This commit syncs it, before
     * any reply can reflect it. */
    committer_tidy(&store->committer);

    int error = uv_thread_create(&store->thread, run_thread, store);
    if (error) {
        log_error("cannot start the store's thread: %s", uv_strerror(error));
        uv_close((uv_handle_t *)&store->wakeup, free_store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store)
{
    uv_mutex_lock(&store->mutex);
    store->is_closing = true;
    uv_mutex_unlock(&store->mutex);
    uv_cond_signal(&store->has_requests);
    uv_thread_join(&store->thread);
    uv_close((uv_handle_t *)&store->wakeup, free_store);
}

bool store_is_shared(const struct store *store)
{
    return store->committer.database->is_shared;
}

bool store_is_healthy(const struct store *store)
{
    return atomic_load(&store->committer.is_healthy);
}
