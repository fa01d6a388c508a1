#include "daemon/http/views.h"

#include "daemon/session/dispatch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REST_PER_COST = 40,
    LEAST_REST_NANOSECONDS = 500000000,
    PAGE_SIZE = 50,
};

/* ---- Answers ---- */

static unsigned status_for(enum fault_code code)
{
    switch (code) {
    case FAULT_NONE:
        return MHD_HTTP_OK;
    case FAULT_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    default:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
}

/* A call's wait behind other calls costs nothing, but a list waits only for its own work. */
static uint64_t cost_of(const struct view *view)
{
    const struct call *call = view->pipeline.first;
    if (view->op == OP_LIST)
        return uv_hrtime() - view->began;
    return call->load_time + call->serve_time + view->painting.time;
}

/* Takes the text. */
static void publish(struct view *view, enum fault_code code, char *text, size_t size)
{
    uint64_t rest = REST_PER_COST * cost_of(view);
    if (rest < LEAST_REST_NANOSECONDS)
        rest = LEAST_REST_NANOSECONDS;
    char seconds[24];
    snprintf(seconds, sizeof seconds, "%.3f", (double)rest / 1e9);
    view->response = response_with(
        response_new("application/json", text, size, MHD_RESPMEM_MUST_FREE), "Rest", seconds);
    view->status = status_for(code);
    view->rests_until = uv_hrtime() + rest;
    view->is_pending = false;
    pipeline_pop(&view->pipeline);
    task_cancel(view->pipeline.runtime, &view->task);
    task_post(view->pipeline.runtime, view->views->owner);
}

static void publish_reply(struct view *view)
{
    struct reply *reply = &view->pipeline.first->reply;
    char *line = reply->line;
    reply->line = NULL;
    publish(view, reply->fault, line, reply->line_size);
}

static void on_painted(struct painting *painting)
{
    struct view *view = OWNER(painting, struct view, painting);
    if (painting->text) {
        publish(view, FAULT_NONE, painting->text, strlen(painting->text));
    } else {
        call_refuse(view->pipeline.first, &painting->fault);
        publish_reply(view);
    }
}

static void attend(struct task *task)
{
    struct view *view = OWNER(task, struct view, task);
    const struct call *call = view->pipeline.first;
    dispatch(view->views->sessions, &view->pipeline);
    if (call->state != CALL_DONE)
        return;
    task_cancel(view->pipeline.runtime, task);
    if (!call->reply.attachment) {
        publish_reply(view);
        return;
    }
    view->painting = (struct painting){
        .snapshot = call->reply.attachment,
        .snapshot_size = call->reply.attachment_size,
        .done = on_painted,
    };
    painter_start(&view->views->painter, &view->painting);
}

/* ---- Requests ---- */

static bool append_call(struct view *view)
{
    struct call *call = call_new(&view->pipeline);
    if (!call)
        return false;
    /* A million feature names would make every second's stats a large job. */
    call->request = (struct request){.op = view->op, .limit = PAGE_SIZE, .omits_features = true};
    char **name = view->op == OP_LIST ? &call->request.after : &call->request.session;
    *name = strdup(view->name);
    if (!*name) {
        call_free(call);
        return false;
    }
    pipeline_append(&view->pipeline, call);
    return true;
}

static void forget(struct view *view)
{
    if (view->response)
        MHD_destroy_response(view->response);
    view->response = NULL;
}

static bool begin(struct views *views, struct view *view, enum op op, const char *name)
{
    struct runtime *runtime = views->sessions->runtime;
    forget(view);
    *view = (struct view){
        .op = op,
        .views = views,
        .task.run = attend,
        .pipeline = {.runtime = runtime, .owner = &view->task, .is_internal = true},
        .began = uv_hrtime(),
    };
    snprintf(view->name, sizeof view->name, "%s", name);
    view->is_pending = append_call(view);
    if (view->is_pending)
        task_post(runtime, &view->task);
    return view->is_pending;
}

/* A resting view is never displaced, since that would cut its rest short. */
const struct view *views_get(struct views *views, enum op op, const char *name)
{
    uint64_t now = uv_hrtime();
    struct view *vacant = NULL;
    for (struct view *view = views->all; view < views->all + MOST_VIEWS; view++) {
        if (!view->is_pending && now >= view->rests_until)
            vacant = view;
        else if (view->op == op && strcmp(view->name, name) == 0)
            return view;
    }
    return vacant && begin(views, vacant, op, name) ? vacant : NULL;
}

void views_init(struct views *views, struct sessions *sessions, struct task *owner)
{
    *views = (struct views){.sessions = sessions, .owner = owner};
    painter_init(&views->painter, sessions->runtime);
}

void views_clear(struct views *views)
{
    for (size_t i = 0; i < MOST_VIEWS; i++)
        forget(&views->all[i]);
}
