/* The account of --max-memory. Only the loop's thread touches it. */
#ifndef RUNTIME_BUDGET_H
#define RUNTIME_BUDGET_H

#include <stdbool.h>
#include <stddef.h>

enum budget_use {
    FOR_SESSIONS, /* at most three quarters, so that requests can always be read and answered */
    FOR_BUFFERS,
};

struct budget {
    size_t limit;
    size_t used[2];               /* by enum budget_use */
    size_t evictable;             /* the part of used[FOR_SESSIONS] that `evict` can give back */
    void (*evict)(void *context); /* drops one idle session */
    void *context;
    size_t released; /* since free pages last went back to the kernel */
};

/* Also tunes malloc, so that resident memory follows the account. */
void budget_init(struct budget *budget, size_t limit);

size_t budget_limit(const struct budget *budget, enum budget_use use);

/* Evicts sessions until this many more bytes fit. If they never could, evicts none and says no. */
bool budget_make_room(struct budget *budget, enum budget_use use, size_t bytes);

/* Sets an amount that is held. Make room first, unless it shrinks or is too small to refuse. */
void budget_adjust(struct budget *budget, enum budget_use use, size_t *held, size_t bytes);

/* Buffers have passed their quarter. Until that ends, connections get one request at a time. */
bool budget_is_tight(const struct budget *budget);

#endif
