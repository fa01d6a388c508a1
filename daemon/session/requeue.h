/* A call moves forward: from its pipeline to its session's queue, to a batch, to its reply. Only
 * these functions move one back, and they keep the order of each client's calls on each session. */
#ifndef SESSION_REQUEUE_H
#define SESSION_REQUEUE_H

#include "daemon/session/table.h"

/* From a batch to the head of the queue, without their replies: because the batch's time ran out,
 * or because what they saw was not stored. Those whose client has gone go back to its pipeline. */
void calls_requeue(struct session *session, struct calls *calls);

/* From any queue to the pipeline, for this call and those after it: because their client has gone,
 * or is not reading its replies. */
void calls_withdraw(struct call *from);

#endif
