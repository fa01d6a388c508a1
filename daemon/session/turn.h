/* Fairness between daemons. Writing after a reload takes longer than writing again, so one that
 * keeps losing the swap to another's stream would lose it for ever. It books a turn instead: a
 * stretch of time in which only its own writes win. Safety rests on the swap alone. */
#ifndef SESSION_TURN_H
#define SESSION_TURN_H

#include "daemon/session/table.h"

/* Whether the session has lost so often that it should book before it loads again. */
bool turn_is_needed(const struct session *session);

/* Keeps the session busy until its turn begins, and then wakes it. False without memory. */
bool turn_book(struct session *session, struct fault *fault);

bool turn_is_now(const struct session *session);

/* Counts a write that has come back from the store. */
void turn_note(struct session *session, enum outcome outcome);

#endif
