#include "daemon/session/turn.h"

#include <stdlib.h>

enum {
    /* A first loss is the ordinary way to find that a session has moved on elsewhere. */
    LOSSES_BEFORE_BOOKING = 2,
    /* Each further loss shows that the turn was too short, and doubles the next. */
    SHORTEST_TURN_MILLISECONDS = 20,
    MOST_DOUBLINGS = 10,
};

struct booking {
    struct session *session;
    struct errand errand;
    uv_timer_t timer;
};

static uv_loop_t *loop_of(const struct session *session)
{
    return &session->table->runtime->loop;
}

bool turn_is_needed(const struct session *session)
{
    return session->losses >= LOSSES_BEFORE_BOOKING && session->turn_ends == 0;
}

bool turn_is_now(const struct session *session)
{
    return uv_now(loop_of(session)) < session->turn_ends;
}

void turn_note(struct session *session, enum outcome outcome)
{
    if (outcome != OUTCOME_STALE) {
        session->losses = 0;
        return;
    }
    session->turn_ends = 0;
    if (session->losses < LOSSES_BEFORE_BOOKING + MOST_DOUBLINGS)
        session->losses++;
}

static void free_booking(uv_handle_t *timer)
{
    free(OWNER(timer, struct booking, timer));
}

static void begin_turn(uv_timer_t *timer)
{
    struct booking *booking = OWNER(timer, struct booking, timer);
    struct session *session = booking->session;
    session->turn_ends = uv_now(timer->loop) + booking->errand.turn_length;
    session->is_busy = false;
    session_wake(session);
    uv_close((uv_handle_t *)timer, free_booking);
}

/* If the store failed there is no wait, and the load that follows tells the clients. */
static void on_booked(struct errand *errand)
{
    struct booking *booking = OWNER(errand, struct booking, errand);
    uv_timer_init(loop_of(booking->session), &booking->timer);
    uv_timer_start(&booking->timer, begin_turn, errand->turn_delay, 0);
}

bool turn_book(struct session *session, struct fault *fault)
{
    struct booking *booking = malloc(sizeof *booking);
    if (!booking)
        return refuse_for_memory(fault);
    booking->session = session;
    booking->errand = (struct errand){
        .kind = ERRAND_BOOK,
        .name = session->name,
        .turn_length = SHORTEST_TURN_MILLISECONDS << (session->losses - LOSSES_BEFORE_BOOKING),
        .done = on_booked,
    };
    session->is_busy = true;
    store_send(session->table->store, &booking->errand);
    return true;
}
