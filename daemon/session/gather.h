/* Choosing, on the loop, how many of a session's calls make its next batch. */
#ifndef SESSION_GATHER_H
#define SESSION_GATHER_H

#include "daemon/session/batch.h"

/* Takes calls from the head of the session's queue and reserves what they need. If it takes none it
 * returns NULL: with a fault when the first call does not fit, else because the queue has changed.
 */
struct batch *gather_batch(struct session *session, struct fault *fault);

#endif
