#include "daemon/http/renderer.h"

#include "daemon/http/picture.h"
#include "protocol/snapshot.h"

#include <sys/resource.h>
#include <time.h>

/* In the units of matlunch_work_bound. A worker may be borrowed for about one slice of a batch. */
#define SLOW_WORK 5e8
#define WORK_PER_SNAPSHOT_BYTE 100.0

enum {
    NICENESS = 10 /* about a tenth of a core that a worker wants too */
};

static uint64_t thread_nanoseconds(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void render(struct job *job)
{
    struct rendering *rendering = OWNER(job, struct rendering, job);
    uint64_t began = thread_nanoseconds();
    struct model copy = {0};
    if (snapshot_decode(rendering->snapshot, rendering->snapshot_size, &copy, &rendering->fault))
        rendering->text = picture_draw(&copy, &rendering->fault);
    model_clear(&copy);
    rendering->time = thread_nanoseconds() - began;
}

static void conclude(struct job *job)
{
    struct rendering *rendering = OWNER(job, struct rendering, job);
    rendering->renderer->memory -= rendering->memory;
    memory_adjust(&rendering->renderer->runtime->memory, FOR_SESSIONS, &rendering->memory, 0);
    rendering->done(rendering);
}

/* ---- The renderer's own thread ---- */

static void run_thread(void *argument)
{
    struct renderer *renderer = argument;
    /* On Linux, niceness belongs to the thread. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    render(&renderer->slow->job);
    uv_async_send(&renderer->doorbell);
}

static void answer_doorbell(uv_async_t *doorbell)
{
    struct renderer *renderer = OWNER(doorbell, struct renderer, doorbell);
    struct rendering *rendering = renderer->slow;
    uv_thread_join(&renderer->thread);
    uv_unref((uv_handle_t *)doorbell);
    renderer->slow = NULL;
    conclude(&rendering->job);
}

static bool start_thread(struct renderer *renderer, struct rendering *rendering)
{
    renderer->slow = rendering;
    if (uv_thread_create(&renderer->thread, run_thread, renderer) != 0) {
        renderer->slow = NULL;
        return refuse_for_memory(&rendering->fault);
    }
    uv_ref((uv_handle_t *)&renderer->doorbell);
    return true;
}

/* ---- Starting ---- */

/* The copies together get a quarter of --max-memory, so that they cannot crowd out the sessions. */
static bool reserve(struct renderer *renderer, struct rendering *rendering, size_t memory)
{
    struct memory_account *account = &renderer->runtime->memory;
    if (memory > account->limit / 4)
        return refuse(&rendering->fault, FAULT_TOO_LARGE,
                      "drawing this session takes %.1f MiB, which is over a quarter of "
                      "--max-memory",
                      (double)memory / (1 << 20));
    if (renderer->memory + memory > account->limit / 4 ||
        !memory_make_room(account, FOR_SESSIONS, memory))
        return refuse(&rendering->fault, FAULT_OVERLOADED, "waiting for memory to draw it in");
    memory_adjust(account, FOR_SESSIONS, &rendering->memory, memory);
    renderer->memory += memory;
    return true;
}

static bool begin(struct renderer *renderer, struct rendering *rendering)
{
    struct outline outline;
    if (!snapshot_peek(rendering->snapshot, rendering->snapshot_size, &outline, &rendering->fault))
        return false;
    double loading = WORK_PER_SNAPSHOT_BYTE * (double)rendering->snapshot_size;
    bool is_slow = loading + matlunch_work_bound(&outline.config) > SLOW_WORK;
    if (is_slow && renderer->slow)
        return refuse(&rendering->fault, FAULT_OVERLOADED,
                      "waiting while another large session is drawn");
    if (!reserve(renderer, rendering, outline_memory(&outline) + picture_memory(&outline.config)))
        return false;
    if (is_slow)
        return start_thread(renderer, rendering);
    job_start(renderer->runtime, &rendering->job, false);
    return true;
}

void renderer_start(struct renderer *renderer, struct rendering *rendering)
{
    rendering->renderer = renderer;
    rendering->job = (struct job){.run = render, .done = conclude};
    if (!begin(renderer, rendering))
        conclude(&rendering->job);
}

void renderer_init(struct renderer *renderer, struct runtime *runtime)
{
    *renderer = (struct renderer){.runtime = runtime};
    uv_async_init(&runtime->loop, &renderer->doorbell, answer_doorbell);
    uv_unref((uv_handle_t *)&renderer->doorbell);
}
