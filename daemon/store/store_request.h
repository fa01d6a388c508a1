/* What the store keeps, and the requests that it runs. */
#ifndef STORE_STORE_REQUEST_H
#define STORE_STORE_REQUEST_H

#include "daemon/store/row_filter.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/queue.h>

enum {
    MAX_STATES = 4,
    PART_SIZE = 1 << 20, /* a snapshot is stored in parts, so that no commit is long */
};

/* Names one state of one session, for ever: each snapshot draws a random generation, and each
 * write to the journal advances the revision. */
struct version {
    uint64_t generation; /* below 2^63; 0 when there is no such session */
    uint64_t revision;
};

static inline bool version_equal(struct version a, struct version b)
{
    return a.generation == b.generation && a.revision == b.revision;
}

/* A random number that can serve as a generation. */
uint64_t draw_generation(void);

/* What can be known of a session without loading it. Every write stores all of it. */
struct row {
    struct version version;
    uint64_t t;
    char learner[32];
    char state[16]; /* a monitor's "learning", "normal" or "alarm"; otherwise empty */
    uint64_t n;
    uint64_t memory; /* the last writer's estimate of what to reserve before loading */
};

struct named_row {
    char name[MAX_NAME + 1];
    struct row row;
};

struct state_count {
    char state[16]; /* empty past the last */
    uint64_t sessions;
};

struct bytes {
    char *data;
    size_t size;
};

enum store_request_kind {
    STORE_FIND,  /* fills `row` */
    STORE_READ,  /* fills `row`, `snapshot` and `journal` */
    STORE_LIST,  /* fills `page` with the rows after `name` that `filter` admits */
    STORE_COUNT, /* fills `counts`, by the states that any session is in */
    STORE_CHECK, /* fills `row`, and is stale unless that is at `expected` */
    STORE_BOOK,  /* books the next `lease_length` that is free, and fills `lease_delay` */
    /* If the session is at `expected`, moves it to `row`: with generation 0 by deleting it, with a
     * new generation by storing `snapshot`, and otherwise by appending `journal`. */
    STORE_WRITE,
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_STALE,  /* not at `expected`, or another's lease; nothing was written */
    OUTCOME_FAILED, /* see `cause`; a write may or may not have happened */
};

/* The sender owns it and all that it points to, and leaves it alone until `done`. */
struct store_request {
    enum store_request_kind kind;
    const char *name;
    struct version expected;
    struct row row;
    struct bytes snapshot;
    struct bytes journal;
    const struct row_filter *filter; /* or NULL */
    struct state_count counts[MAX_STATES];
    struct named_row *page;
    size_t page_size;                   /* its capacity, and then its count */
    uint64_t lease_length, lease_delay; /* milliseconds */
    bool discards;  /* the write replaces the session, which must then be erased as if deleted */
    bool has_lease; /* the write may go ahead although the session is booked */

    enum outcome outcome;
    char cause[256];
    void (*done)(struct store_request *request); /* on the loop */

    /* The rest is the store's own, and starts as zero. */
    size_t listed;             /* rows in `page` so far */
    char passed[MAX_NAME + 1]; /* the last name that the list has looked at */
    size_t staged;             /* bytes of the snapshot committed ahead of the write */
    TAILQ_ENTRY(store_request) link;
};

/* Sets its outcome, and as much of the cause as fits. */
static inline void store_request_fail(struct store_request *request, const char *cause)
{
    request->outcome = OUTCOME_FAILED;
    snprintf(request->cause, sizeof request->cause, "%.*s", (int)sizeof request->cause - 1, cause);
}

TAILQ_HEAD(store_requests, store_request);

#endif
