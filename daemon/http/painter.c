#include "daemon/http/painter.h"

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

static void paint(struct job *job)
{
    struct painting *painting = OWNER(job, struct painting, job);
    uint64_t began = thread_nanoseconds();
    struct model copy = {0};
    if (snapshot_decode(painting->snapshot, painting->snapshot_size, &copy, &painting->fault))
        painting->text = picture_draw(&copy, &painting->fault);
    model_clear(&copy);
    painting->time = thread_nanoseconds() - began;
}

static void conclude(struct job *job)
{
    struct painting *painting = OWNER(job, struct painting, job);
    painting->painter->memory -= painting->memory;
    budget_adjust(&painting->painter->runtime->budget, FOR_SESSIONS, &painting->memory, 0);
    painting->done(painting);
}

/* ---- The painter's own thread ---- */

static void run_thread(void *argument)
{
    struct painter *painter = argument;
    /* On Linux, niceness belongs to the thread. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    paint(&painter->slow->job);
    uv_async_send(&painter->doorbell);
}

static void answer_doorbell(uv_async_t *doorbell)
{
    struct painter *painter = OWNER(doorbell, struct painter, doorbell);
    struct painting *painting = painter->slow;
    uv_thread_join(&painter->thread);
    uv_unref((uv_handle_t *)doorbell);
    painter->slow = NULL;
    conclude(&painting->job);
}

static bool start_thread(struct painter *painter, struct painting *painting)
{
    painter->slow = painting;
    if (uv_thread_create(&painter->thread, run_thread, painter) != 0) {
        painter->slow = NULL;
        return refuse_for_memory(&painting->fault);
    }
    uv_ref((uv_handle_t *)&painter->doorbell);
    return true;
}

/* ---- Starting ---- */

/* The copies together get a quarter of the budget, so that they cannot crowd out the sessions. */
static bool reserve(struct painter *painter, struct painting *painting, size_t memory)
{
    struct budget *budget = &painter->runtime->budget;
    if (memory > budget->limit / 4)
        return refuse(&painting->fault, FAULT_TOO_LARGE,
                      "drawing this session takes %.1f MiB, which is over a quarter of "
                      "--max-memory",
                      (double)memory / (1 << 20));
    if (painter->memory + memory > budget->limit / 4 ||
        !budget_make_room(budget, FOR_SESSIONS, memory))
        return refuse(&painting->fault, FAULT_OVERLOADED, "waiting for memory to draw it in");
    budget_adjust(budget, FOR_SESSIONS, &painting->memory, memory);
    painter->memory += memory;
    return true;
}

static bool begin(struct painter *painter, struct painting *painting)
{
    struct outline outline;
    if (!snapshot_peek(painting->snapshot, painting->snapshot_size, &outline, &painting->fault))
        return false;
    double loading = WORK_PER_SNAPSHOT_BYTE * (double)painting->snapshot_size;
    bool is_slow = loading + matlunch_work_bound(&outline.config) > SLOW_WORK;
    if (is_slow && painter->slow)
        return refuse(&painting->fault, FAULT_OVERLOADED,
                      "waiting while another large session is drawn");
    if (!reserve(painter, painting, outline_memory(&outline) + picture_memory(&outline.config)))
        return false;
    if (is_slow)
        return start_thread(painter, painting);
    job_start(painter->runtime, &painting->job, false);
    return true;
}

void painter_start(struct painter *painter, struct painting *painting)
{
    painting->painter = painter;
    painting->job = (struct job){.run = paint, .done = conclude};
    if (!begin(painter, painting))
        conclude(&painting->job);
}

void painter_init(struct painter *painter, struct runtime *runtime)
{
    *painter = (struct painter){.runtime = runtime};
    uv_async_init(&runtime->loop, &painter->doorbell, answer_doorbell);
    uv_unref((uv_handle_t *)&painter->doorbell);
}
