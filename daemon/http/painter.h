/* Draws pictures from snapshots. The decomposition is thus done on a copy: the session neither
 * waits for it nor is moved off a path that needs none. */
#ifndef HTTP_PAINTER_H
#define HTTP_PAINTER_H

#include "daemon/runtime/runtime.h"

/* Slow paintings take turns on a thread of their own, which gives way to the workers. */
struct painter {
    struct runtime *runtime;
    size_t memory;         /* held by all paintings */
    struct painting *slow; /* or NULL */
    uv_thread_t thread;
    uv_async_t doorbell;
};

struct painting {
    const void *snapshot; /* the caller's, until `done` */
    size_t snapshot_size;
    void (*done)(struct painting *painting); /* on the loop */

    char *text; /* of picture_draw, or NULL with a fault */
    struct fault fault;
    uint64_t time; /* nanoseconds of processor time */

    struct painter *painter;
    struct job job;
    size_t memory;
};

void painter_init(struct painter *painter, struct runtime *runtime);

/* The caller has set the first three members and zeroed the rest. A refusal calls `done` at once.
 */
void painter_start(struct painter *painter, struct painting *painting);

#endif
