/* Fairness between daemons. Writing after a reload takes longer than writing again, so one that
 * keeps losing the swap to another's stream would lose it for ever. It books a lease instead: a
 * stretch of time in which only its own writes win. Safety rests on the swap alone. */
#ifndef SESSION_WRITE_LEASE_H
#define SESSION_WRITE_LEASE_H

#include "daemon/session/table.h"

/* Whether the session has lost so often that it should book before it loads again. */
bool write_lease_is_needed(const struct session *session);

/* Keeps the session loading until its lease begins, and then wakes it. False without memory. */
bool write_lease_book(struct session *session, struct fault *fault);

bool write_lease_is_held(const struct session *session);

/* Counts a write that has come back from the store. */
void write_lease_note(struct session *session, enum outcome outcome);

#endif
