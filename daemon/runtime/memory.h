/* The account of --max-memory. Only the loop's thread touches it. */
#ifndef RUNTIME_MEMORY_H
#define RUNTIME_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

enum memory_use {
    FOR_SESSIONS, /* at most three quarters, so that requests can always be read and answered */
    FOR_BUFFERS,
};

struct memory_account {
    size_t limit;
    size_t used[2];               /* by enum memory_use */
    size_t evictable;             /* the part of used[FOR_SESSIONS] that `evict` can give back */
    void (*evict)(void *context); /* drops one idle session */
    void *context;
    size_t released; /* since free pages last went back to the kernel */
};

/* Also tunes malloc, so that resident memory follows the account. */
void memory_init(struct memory_account *account, size_t limit);

size_t memory_limit(const struct memory_account *account, enum memory_use use);

/* Evicts sessions until this many more bytes fit. If they never could, evicts none and says no. */
bool memory_make_room(struct memory_account *account, enum memory_use use, size_t bytes);

/* Sets an amount that is held. Make room first, unless it shrinks or is too small to refuse. */
void memory_adjust(struct memory_account *account, enum memory_use use, size_t *held, size_t bytes);

/* Buffers have passed their quarter. Until that ends, connections get one request at a time. */
bool memory_is_tight(const struct memory_account *account);

#endif
