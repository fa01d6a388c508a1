/* The two ways to get work done: a short task on the loop, or a long job on a worker. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "daemon/runtime/memory.h"
#include "daemon/runtime/metrics.h"

#include <sys/queue.h>
#include <uv.h>

#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* "Look at this object again soon." Events only record what happened and post their object's task,
 * so nothing is re-entered, and what arrives together is handled together. */
struct task {
    void (*run)(struct task *task);
    bool is_posted;
    TAILQ_ENTRY(task) link;
};

struct job {
    void (*run)(struct job *job);  /* on a worker */
    void (*done)(struct job *job); /* back on the loop */
    struct runtime *runtime;
    uv_work_t work;
};

struct runtime {
    uv_loop_t loop;
    struct memory_account memory;
    struct metrics metrics;
    TAILQ_HEAD(, task) tasks;
    uv_idle_t idle;
    size_t threads;
    size_t jobs;          /* running or waiting for a worker */
    uint64_t polls_until; /* by uv_hrtime */
};

bool runtime_open(struct runtime *runtime, size_t threads, size_t max_memory);

/* Closes every handle that is left. Their memory must outlive this call. */
void runtime_close(struct runtime *runtime);

/* Posting a posted task does nothing. Cancel a task before freeing it. */
void task_post(struct runtime *runtime, struct task *task);
void task_cancel(struct runtime *runtime, struct task *task);

/* Keeps the loop from sleeping until then, by uv_hrtime, unless a worker could use the core. */
void runtime_poll_until(struct runtime *runtime, uint64_t time);

/* With `is_quick` the job runs here and now, since a hand-off would cost more than it does. */
void job_start(struct runtime *runtime, struct job *job, bool is_quick);

static inline bool runtime_has_idle_worker(const struct runtime *runtime)
{
    return runtime->jobs < runtime->threads;
}

#endif
