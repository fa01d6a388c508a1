#include "daemon/store/store.h"

#include "daemon/runtime/log.h"
#include "daemon/runtime/runtime.h"
#include "daemon/store/clerk.h"

#include <stdio.h>
#include <stdlib.h>

static const uint64_t RETRY_NANOSECONDS = 500000000;

struct store {
    struct clerk clerk;
    uv_thread_t thread;
    uv_async_t doorbell;
    size_t outstanding; /* the loop's count; the doorbell keeps the loop alive while it is not 0 */

    uv_mutex_t mutex; /* guards the rest */
    uv_cond_t has_mail;
    struct errands inbox;
    struct errands outbox;
    bool is_closing;
    char outage[256]; /* why the database is unreachable, or empty */
};

/* With the mutex held. During an outage no errand waits for the thread, which may be reconnecting,
 * so requests are refused quickly however many there are. */
static void refuse_inbox_in_outage(struct store *store)
{
    if (!*store->outage || store_is_healthy(store))
        return;
    struct errand *errand;
    TAILQ_FOREACH (errand, &store->inbox, link) {
        errand->outcome = OUTCOME_FAILED;
        snprintf(errand->cause, sizeof errand->cause, "%s", store->outage);
    }
    TAILQ_CONCAT(&store->outbox, &store->inbox, link);
    uv_async_send(&store->doorbell);
}

/* ---- On the store's thread ---- */

static void deliver(struct clerk *clerk, struct errands *finished)
{
    struct store *store = OWNER(clerk, struct store, clerk);
    uv_mutex_lock(&store->mutex);
    TAILQ_CONCAT(&store->outbox, finished, link);
    uv_mutex_unlock(&store->mutex);
    uv_async_send(&store->doorbell);
}

/* Returns false when the store is closing. */
static bool collect_mail(struct store *store, bool may_wait)
{
    const struct database *database = store->clerk.database;
    uv_mutex_lock(&store->mutex);
    snprintf(store->outage, sizeof store->outage, "%s",
             database->is_unreachable ? database->error : "");
    refuse_inbox_in_outage(store);
    if (may_wait && TAILQ_EMPTY(&store->inbox) && !store->is_closing)
        (void)uv_cond_timedwait(&store->has_mail, &store->mutex, RETRY_NANOSECONDS);
    TAILQ_CONCAT(&store->clerk.waiting, &store->inbox, link);
    bool is_open = !store->is_closing;
    uv_mutex_unlock(&store->mutex);
    return is_open;
}

static void run_thread(void *argument)
{
    struct store *store = argument;
    struct clerk *clerk = &store->clerk;
    for (bool has_more = true; collect_mail(store, !has_more);) {
        clerk_work(clerk);
        has_more = !TAILQ_EMPTY(&clerk->waiting) || clerk_tidy(clerk);
    }
}

/* ---- On the loop ---- */

static void answer_doorbell(uv_async_t *doorbell)
{
    struct store *store = OWNER(doorbell, struct store, doorbell);
    struct errands finished = TAILQ_HEAD_INITIALIZER(finished);
    uv_mutex_lock(&store->mutex);
    TAILQ_CONCAT(&finished, &store->outbox, link);
    uv_mutex_unlock(&store->mutex);

    for (struct errand *errand = TAILQ_FIRST(&finished), *next; errand; errand = next) {
        next = TAILQ_NEXT(errand, link);
        store->outstanding--;
        errand->done(errand);
    }
    if (store->outstanding == 0)
        uv_unref((uv_handle_t *)doorbell);
}

void store_send(struct store *store, struct errand *errand)
{
    store->outstanding++;
    uv_ref((uv_handle_t *)&store->doorbell);
    uv_mutex_lock(&store->mutex);
    TAILQ_INSERT_TAIL(&store->inbox, errand, link);
    refuse_inbox_in_outage(store);
    bool has_mail = !TAILQ_EMPTY(&store->inbox);
    uv_mutex_unlock(&store->mutex);
    if (has_mail)
        uv_cond_signal(&store->has_mail);
}

static void free_store(uv_handle_t *doorbell)
{
    struct store *store = OWNER(doorbell, struct store, doorbell);
    store->clerk.database->close(store->clerk.database);
    uv_cond_destroy(&store->has_mail);
    uv_mutex_destroy(&store->mutex);
    free(store);
}

struct store *store_open(uv_loop_t *loop, struct database *database)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store || uv_mutex_init(&store->mutex) || uv_cond_init(&store->has_mail) ||
        uv_async_init(loop, &store->doorbell, answer_doorbell)) {
        log_error("cannot start the store: out of memory or descriptors");
        database->close(database);
        free(store);
        return NULL;
    }
    uv_unref((uv_handle_t *)&store->doorbell);
    store->clerk = (struct clerk){
        .database = database,
        .writer = draw_generation(),
        .deliver = deliver,
        .must_sweep = true,
        .may_reclaim = true,
        .is_healthy = true,
    };
    TAILQ_INIT(&store->clerk.waiting);
    TAILQ_INIT(&store->inbox);
    TAILQ_INIT(&store->outbox);

    /* A killed daemon may have left a commit written but not synced. This commit syncs it, before
     * any reply can reflect it. */
    clerk_tidy(&store->clerk);

    int error = uv_thread_create(&store->thread, run_thread, store);
    if (error) {
        log_error("cannot start the store's thread: %s", uv_strerror(error));
        uv_close((uv_handle_t *)&store->doorbell, free_store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store)
{
    uv_mutex_lock(&store->mutex);
    store->is_closing = true;
    uv_mutex_unlock(&store->mutex);
    uv_cond_signal(&store->has_mail);
    uv_thread_join(&store->thread);
    uv_close((uv_handle_t *)&store->doorbell, free_store);
}

bool store_is_shared(const struct store *store)
{
    return store->clerk.database->is_shared;
}

bool store_is_healthy(const struct store *store)
{
    return atomic_load(&store->clerk.is_healthy);
}
