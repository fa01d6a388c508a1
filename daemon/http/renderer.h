/* Draws pictures from snapshots. The decomposition is thus done on a copy: the session neither
 * waits for it nor is moved off a path that needs none. */
#ifndef HTTP_RENDERER_H
#define HTTP_RENDERER_H

#include "daemon/runtime/runtime.h"

/* Slow renderings take turns on a thread of their own, which gives way to the workers. */
struct renderer {
    struct runtime *runtime;
    size_t memory;          /* held by all renderings */
    struct rendering *slow; /* or NULL */
    uv_thread_t thread;
    uv_async_t doorbell;
};

struct rendering {
    const void *snapshot; /* the caller's, until `done` */
    size_t snapshot_size;
    void (*done)(struct rendering *rendering); /* on the loop */

    char *text; /* of picture_draw, or NULL with a fault */
    struct fault fault;
    uint64_t time; /* nanoseconds of processor time */

    struct renderer *renderer;
    struct job job;
    size_t memory;
};

void renderer_init(struct renderer *renderer, struct runtime *runtime);

/* The caller has set the first three members and zeroed the rest. A refusal calls `done` at once.
 */
void renderer_start(struct renderer *renderer, struct rendering *rendering);

#endif
