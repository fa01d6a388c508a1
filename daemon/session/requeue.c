#include "daemon/session/requeue.h"

void calls_requeue(struct session *session, struct calls *calls)
{
    for (struct call *call; (call = TAILQ_LAST(calls, calls));) {
        TAILQ_REMOVE(calls, call, link);
        reply_clear(&call->reply);
        call_hold_output(call, 0);
        if (call->pipeline->is_abandoned) {
            call->state = CALL_WAITING;
            task_post(call->pipeline->runtime, call->pipeline->owner);
        } else {
            call->state = CALL_QUEUED;
            TAILQ_INSERT_HEAD(&session->queue, call, link);
        }
    }
}

void calls_withdraw(struct call *from)
{
    for (struct call *call = from; call; call = call->later)
        if (call->state == CALL_QUEUED) {
            TAILQ_REMOVE(&call->session->queue, call, link);
            call->state = CALL_WAITING;
            session_wake(call->session);
        }
}
