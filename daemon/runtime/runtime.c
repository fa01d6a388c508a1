#include "daemon/runtime/runtime.h"

#include "daemon/runtime/log.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* How long tasks may run before the loop looks at its sockets again. */
static const uint64_t SLICE_NANOSECONDS = 500000;

static void do_nothing(uv_work_t *work)
{
    (void)work;
}

/* libuv starts its pool at the first job, sized by the environment, and aborts if it cannot. That
 * must come before the daemon says that it is ready. */
static void start_workers(struct runtime *runtime)
{
    char count[24];
    snprintf(count, sizeof count, "%zu", runtime->threads);
    setenv("UV_THREADPOOL_SIZE", count, 1);
    uv_work_t first;
    uv_queue_work(&runtime->loop, &first, do_nothing, NULL);
    uv_run(&runtime->loop, UV_RUN_DEFAULT);
}

bool runtime_open(struct runtime *runtime, size_t threads, size_t max_memory)
{
    *runtime = (struct runtime){.threads = threads};
    memory_init(&runtime->memory, max_memory);
    TAILQ_INIT(&runtime->tasks);
    int error = uv_loop_init(&runtime->loop);
    if (error)
        return log_error("cannot start the event loop: %s", uv_strerror(error));
    uv_idle_init(&runtime->loop, &runtime->idle);
    start_workers(runtime);
    return true;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void runtime_close(struct runtime *runtime)
{
    uv_walk(&runtime->loop, close_handle, NULL);
    uv_run(&runtime->loop, UV_RUN_DEFAULT);
    uv_loop_close(&runtime->loop);
}

static void run_tasks(uv_idle_t *idle)
{
    struct runtime *runtime = OWNER(idle, struct runtime, idle);
    uint64_t deadline = uv_hrtime() + SLICE_NANOSECONDS;
    for (struct task *task; (task = TAILQ_FIRST(&runtime->tasks));) {
        if (uv_hrtime() > deadline)
            return;
        task_cancel(runtime, task);
        task->run(task);
    }
    if (runtime->jobs == 0 && uv_hrtime() < runtime->polls_until)
        sched_yield();
    else
        uv_idle_stop(idle);
}

void runtime_poll_until(struct runtime *runtime, uint64_t time)
{
    runtime->polls_until = time;
    uv_idle_start(&runtime->idle, run_tasks);
}

void task_post(struct runtime *runtime, struct task *task)
{
    if (task->is_posted)
        return;
    task->is_posted = true;
    TAILQ_INSERT_TAIL(&runtime->tasks, task, link);
    uv_idle_start(&runtime->idle, run_tasks);
}

void task_cancel(struct runtime *runtime, struct task *task)
{
    if (task->is_posted)
        TAILQ_REMOVE(&runtime->tasks, task, link);
    task->is_posted = false;
}

static void run_job(uv_work_t *work)
{
    struct job *job = OWNER(work, struct job, work);
    job->run(job);
}

static void end_job(uv_work_t *work, int status)
{
    (void)status; /* jobs are never cancelled */
    struct job *job = OWNER(work, struct job, work);
    job->runtime->jobs--;
    job->done(job);
}

void job_start(struct runtime *runtime, struct job *job, bool is_quick)
{
    if (is_quick) {
        job->run(job);
        job->done(job);
        return;
    }
    job->runtime = runtime;
    runtime->jobs++;
    uv_queue_work(&runtime->loop, &job->work, run_job, end_job);
}
