/* What the store keeps, and the errands that it runs. */
#ifndef STORE_ERRAND_H
#define STORE_ERRAND_H

#include "protocol/limits.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

enum {
    PART_SIZE = 1 << 20, /* a snapshot is stored in parts, so that no commit is long */
};

/* Names one state of one session, for ever: each snapshot draws a random generation, and each
 * journal entry advances t. */
struct version {
    uint64_t generation; /* below 2^63; 0 when there is no such session */
    uint64_t t;
};

static inline bool version_equal(struct version a, struct version b)
{
    return a.generation == b.generation && a.t == b.t;
}

/* A random number that can serve as a generation. */
uint64_t draw_generation(void);

/* What can be known of a session without loading it. */
struct row {
    struct version version;
    char learner[32];
    uint64_t n;
    uint64_t memory; /* to reserve before loading */
};

struct named_row {
    char name[MAX_NAME + 1];
    struct row row;
};

struct bytes {
    char *data;
    size_t size;
};

enum errand_kind {
    ERRAND_FIND,  /* fills `row` */
    ERRAND_READ,  /* fills `row`, `snapshot` and `journal` */
    ERRAND_LIST,  /* fills `page` with the rows after `name` */
    ERRAND_CHECK, /* fills `row`, and is stale unless that is at `expected` */
    ERRAND_BOOK,  /* books the next `turn_length` that is free, and fills `turn_delay` */
    /* If the session is at `expected`, moves it to `row`: with generation 0 by deleting it, with a
     * new generation by storing `snapshot`, and otherwise by appending `journal`. */
    ERRAND_WRITE,
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_STALE,  /* not at `expected`, or another's turn; nothing was written */
    OUTCOME_FAILED, /* see `cause`; a write may or may not have happened */
};

/* The sender owns it and all that it points to, and leaves it alone until `done`. */
struct errand {
    enum errand_kind kind;
    const char *name;
    struct version expected;
    struct row row;
    struct bytes snapshot;
    struct bytes journal;
    struct named_row *page;
    size_t page_size;                 /* its capacity, and then its count */
    uint64_t turn_length, turn_delay; /* milliseconds */
    bool has_turn;                    /* the write may go ahead although the session is booked */

    enum outcome outcome;
    char cause[256];
    void (*done)(struct errand *errand); /* on the loop */

    size_t staged; /* bytes of the snapshot committed ahead of the write */
    TAILQ_ENTRY(errand) link;
};

TAILQ_HEAD(errands, errand);

#endif
