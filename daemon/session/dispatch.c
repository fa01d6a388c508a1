#include "daemon/session/dispatch.h"

#include "daemon/session/listing.h"
#include "daemon/session/requeue.h"
#include "daemon/session/schedule.h"

static void start(struct sessions *sessions, struct call *call)
{
    if (call->request.op == OP_PING) {
        json_t *object = reply_begin(&call->request);
        object_put(&object, "version", json_string(MATLUNCH_VERSION));
        object_put(&object, "protocol", json_integer(PROTOCOL_VERSION));
        reply_finish(&call->reply, object);
        call_finish(call);
    } else if (call->request.op == OP_LIST) {
        listing_start(sessions, call);
    } else {
        schedule_call(sessions, call);
    }
}

void dispatch(struct sessions *sessions, struct pipeline *pipeline)
{
    if (pipeline->throttled_for) {
        if (!pipeline_has_drained(pipeline))
            return;
        pipeline->throttled_for = 0;
        pipeline->undispatched = pipeline->first;
    }
    for (struct call *call; (call = pipeline->undispatched); pipeline->undispatched = call->later) {
        /* A list runs alone, so that it shows what came before it and nothing that came after. */
        bool is_list = call->request.op == OP_LIST;
        if (call->state == CALL_WAITING) {
            if (call != pipeline->first && (is_list || memory_is_tight(&pipeline->runtime->memory)))
                return;
            start(sessions, call);
        }
        if (is_list && call->state != CALL_DONE)
            return;
    }
}

bool dispatch_abandon(struct pipeline *pipeline)
{
    pipeline->is_abandoned = true;
    chains_clear(&pipeline->chains);
    calls_withdraw(pipeline->first);
    while (pipeline->first && pipeline->first->state != CALL_TAKEN)
        pipeline_pop(pipeline);
    return !pipeline->first;
}
