/* A session's life: look it up, load it, then serve and store one batch after another.
 *
 *     queue -> job -> served -> saving -> replies
 *
 * One batch is served while the one before it is saved. Replies are released only after that, so
 * none reflects anything that is not stored. */
#ifndef SESSION_SCHEDULE_H
#define SESSION_SCHEDULE_H

#include "daemon/session/table.h"

/* Queues a waiting call on the session that it names. */
void schedule_call(struct sessions *sessions, struct call *call);

#endif
