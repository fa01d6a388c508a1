/* Bringing a session in from the store. Each step keeps the session loading and then wakes it. If
 * it fails, the calls that were waiting for it are refused. */
#ifndef SESSION_LOAD_H
#define SESSION_LOAD_H

#include "daemon/session/table.h"

/* Looks up the row. False if there is no memory to begin. */
bool load_row(struct session *session, struct fault *fault);

/* Rebuilds the model from its snapshot and journal. False if there is no memory to begin. */
bool load_model(struct session *session, struct fault *fault);

#endif
