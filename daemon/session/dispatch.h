/* The way in to the sessions. A client appends calls to its pipeline and dispatches it each time
 * that its task runs; it pops calls as they are done and sent. */
#ifndef SESSION_DISPATCH_H
#define SESSION_DISPATCH_H

#include "daemon/session/table.h"

/* Starts as many of the waiting calls as may start now. */
void dispatch(struct sessions *sessions, struct pipeline *pipeline);

/* The client has gone. Drops what has not begun, and returns true once the pipeline is empty;
 * until then, the owner's task will be posted again. */
bool dispatch_abandon(struct pipeline *pipeline);

#endif
