/* When memory is short, sessions wait for it in a line, eldest first. So a large one is not passed
 * over for ever, and no two wait for what the other holds. */
#ifndef SESSION_FAMINE_H
#define SESSION_FAMINE_H

#include "daemon/session/table.h"

/* Holds this much for the session, or says why not. Those that have waited longer come first. */
bool famine_make_room(struct session *session, size_t memory, struct fault *fault);

/* Memory was refused. Returns true if the session will be woken to try again, or false if it has
 * waited long enough, or nothing could free any. It may lose its model meanwhile. */
bool famine_wait(struct session *session);

/* It waits no more for now, but keeps its age in case its next step must wait too. */
void famine_leave(struct session *session);

/* Its calls have all the memory that they need, or have gone. */
void famine_end(struct session *session);

#endif
