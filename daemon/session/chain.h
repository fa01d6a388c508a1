/* What `chained` needs: whether the update before this one, on its connection and session, was
 * refused. A chain is one connection's updates of one session, and is broken if the last was
 * refused. This records the updates that have left the pipeline. */
#ifndef SESSION_CHAIN_H
#define SESSION_CHAIN_H

#include "protocol/request.h"

enum {
    NO_CHAIN = 0,
    EVERY_CHAIN = 2, /* for a line that could not be read, and may have been any session's update */
};

/* Zero is a connection on which nothing has been refused. */
struct chains {
    bool are_broken;      /* all of them, apart from the exceptions */
    uint64_t *exceptions; /* keys */
    size_t count;
};

/* The key of the request's chain: one of the two above, or an odd hash of its session's name. */
uint64_t chain_of(const struct request *request);

void chains_note_reply(struct chains *chains, uint64_t key, bool was_refused);
bool chain_is_broken(const struct chains *chains, uint64_t key);
void chains_clear(struct chains *chains);

#endif
