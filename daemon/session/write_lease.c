#include "daemon/session/write_lease.h"

#include <stdlib.h>

enum {
    /* A first loss is the ordinary way to find that a session has moved on elsewhere. */
    LOSSES_BEFORE_BOOKING = 2,
    /* Each further loss shows that the lease was too short, and doubles the next. */
    SHORTEST_LEASE_MILLISECONDS = 20,
    MOST_DOUBLINGS = 10,
};

struct booking {
    struct session *session;
    struct store_request request;
    uv_timer_t timer;
};

static uv_loop_t *loop_of(const struct session *session)
{
    return &session->table->runtime->loop;
}

bool write_lease_is_needed(const struct session *session)
{
    return session->losses >= LOSSES_BEFORE_BOOKING && session->lease_ends == 0;
}

bool write_lease_is_held(const struct session *session)
{
    return uv_now(loop_of(session)) < session->lease_ends;
}

void write_lease_note(struct session *session, enum outcome outcome)
{
    if (outcome != OUTCOME_STALE) {
        session->losses = 0;
        return;
    }
    session->lease_ends = 0;
    if (session->losses < LOSSES_BEFORE_BOOKING + MOST_DOUBLINGS)
        session->losses++;
}

static void free_booking(uv_handle_t *timer)
{
    free(OWNER(timer, struct booking, timer));
}

static void begin_lease(uv_timer_t *timer)
{
    struct booking *booking = OWNER(timer, struct booking, timer);
    struct session *session = booking->session;
    session->lease_ends = uv_now(timer->loop) + booking->request.lease_length;
    session_enter(session, SESSION_READY);
    session_wake(session);
    uv_close((uv_handle_t *)timer, free_booking);
}

/* If booking failed the delay is 0, and the load that follows reports the store's failure. */
static void on_booked(struct store_request *request)
{
    struct booking *booking = OWNER(request, struct booking, request);
    uv_timer_init(loop_of(booking->session), &booking->timer);
    uv_timer_start(&booking->timer, begin_lease, request->lease_delay, 0);
}

bool write_lease_book(struct session *session, struct fault *fault)
{
    struct booking *booking = malloc(sizeof *booking);
    if (!booking)
        return refuse_for_memory(fault);
    booking->session = session;
    booking->request = (struct store_request){
        .kind = STORE_BOOK,
        .name = session->name,
        .lease_length = SHORTEST_LEASE_MILLISECONDS << (session->losses - LOSSES_BEFORE_BOOKING),
        .done = on_booked,
    };
    session_enter(session, SESSION_LOADING);
    store_send(session->table->store, &booking->request);
    return true;
}
