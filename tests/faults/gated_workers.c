/* Preloaded into the daemon, this makes each job on a worker wait for a permit. It shares their
 * count with tests/support/workers.py through the file $GATED_WORKERS. */
#include "tests/faults/shared_file.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

static struct {
    atomic_llong permitted; /* jobs that may have begun, since the start */
    atomic_llong arrived;   /* jobs that have reached a worker */
} * counters;

static _Atomic(uv_work_cb) run_job; /* the daemon has one for all its jobs */

__attribute__((constructor)) static void map_counters(void)
{
    counters = map_shared_file("GATED_WORKERS", sizeof *counters);
}

static void run_when_permitted(uv_work_t *work)
{
    for (long long number = ++counters->arrived; number > counters->permitted;)
        usleep(1000);
    atomic_load (&run_job)(work);
}

int uv_queue_work(uv_loop_t *loop, uv_work_t *req, uv_work_cb work_cb,
                  uv_after_work_cb after_work_cb)
{
    __typeof__(uv_queue_work) *real = dlsym(RTLD_NEXT, "uv_queue_work");
    run_job = work_cb;
    return real(loop, req, run_when_permitted, after_work_cb);
}
