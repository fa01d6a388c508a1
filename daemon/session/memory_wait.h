/* When memory is short, sessions wait for it in order of arrival, so a large one is not passed over
 * for ever. All but the first give up their models, so no two wait for each other's memory. */
#ifndef SESSION_MEMORY_WAIT_H
#define SESSION_MEMORY_WAIT_H

#include "daemon/session/table.h"

/* Holds this much for the session, or says why not. Those that have waited longer come first. */
bool memory_wait_reserve(struct session *session, size_t memory, struct fault *fault);

/* Memory was refused. Returns true if the session will be woken to try again, or false if it has
 * waited long enough, or nothing could free any. It may lose its model meanwhile. */
bool memory_wait_join(struct session *session);

/* Ends its wait. It keeps `waiting_since`, and so its place if it must wait again. */
void memory_wait_leave(struct session *session);

/* Also gives up that place, once its calls have all the memory that they need or have gone. */
void memory_wait_end(struct session *session);

#endif
