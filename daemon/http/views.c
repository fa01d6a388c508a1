#include "daemon/http/views.h"

#include "daemon/session/dispatch.h"

#include <stdlib.h>
#include <string.h>

enum {
    REST_PER_COST = 40,
    LEAST_REST_NANOSECONDS = 500000000,
    PAGE_SIZE = 50,
};

/* A view that is asked for again this soon after its rest is being watched. */
static const uint64_t WATCHED_NANOSECONDS = 5000000000;

/* ---- Answers ---- */

/* A call's wait behind other calls costs nothing, but a list waits only for its own work. */
static uint64_t time_of_call(const struct view *view)
{
    const struct call *call = view->pipeline.first;
    return view->op == OP_LIST ? view->read_at - view->began : call->load_time + call->serve_time;
}

/* A call that was slow once, to load its session or behind a long commit, says nothing about the
 * next. So it counts only as far as the one before it was slow too. */
static void begin_rest(struct view *view)
{
    uint64_t before = view->call_time;
    view->call_time = time_of_call(view);
    uint64_t cost = (before < view->call_time ? before : view->call_time) + view->rendering.time;
    view->rest = REST_PER_COST * cost;
    if (view->rest < LEAST_REST_NANOSECONDS || view->is_outdated)
        view->rest = LEAST_REST_NANOSECONDS;
    view->rests_until = uv_hrtime() + view->rest;
}

/* Takes the text. */
static void publish(struct view *view, enum fault_code code, char *text, size_t size)
{
    view->code = code;
    view->text = text;
    view->size = size;
    view->is_pending = false;
    begin_rest(view);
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

static void on_rendered(struct rendering *rendering)
{
    struct view *view = OWNER(rendering, struct view, rendering);
    if (rendering->text) {
        publish(view, FAULT_NONE, rendering->text, strlen(rendering->text));
    } else {
        call_refuse(view->pipeline.first, &rendering->fault);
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
    view->read_at = uv_hrtime();
    if (!call->reply.attachment) {
        publish_reply(view);
        return;
    }
    view->rendering = (struct rendering){
        .snapshot = call->reply.attachment,
        .snapshot_size = call->reply.attachment_size,
        .done = on_rendered,
    };
    renderer_start(&view->views->renderer, &view->rendering);
}

/* ---- Requests ---- */

/* Leaves the member NULL for an empty text. False without memory. */
static bool set_member(char **member, const char *text)
{
    return !*text || (*member = strdup(text));
}

static bool append_call(struct view *view)
{
    const struct view_query *query = &view->query;
    struct call *call = call_new(&view->pipeline);
    if (!call)
        return false;
    /* A million features or experts would make every second's stats a large job. */
    call->request = (struct request){.op = view->op, .limit = PAGE_SIZE, .omits_features = true};
    call->filter = &view->filter;
    if (!row_filter_init(&view->filter, query->search, query->state) ||
        !set_member(&call->request.session, query->session) ||
        !set_member(&call->request.instance, query->instance) ||
        !set_member(&call->request.after, query->after)) {
        call_free(call);
        return false;
    }
    pipeline_append(&view->pipeline, call);
    return true;
}

static bool is_for(const struct view *view, enum op op, const struct view_query *query)
{
    return view->op == op && memcmp(&view->query, query, sizeof *query) == 0;
}

static bool begin(struct views *views, struct view *view, enum op op,
                  const struct view_query *query)
{
    struct runtime *runtime = views->sessions->runtime;
    uint64_t now = uv_hrtime();
    bool is_watched = is_for(view, op, query) && now < view->rests_until + WATCHED_NANOSECONDS;
    free(view->text);
    *view = (struct view){
        .op = op,
        .query = *query,
        .views = views,
        .task.run = attend,
        .pipeline = {.runtime = runtime, .owner = &view->task, .is_internal = true},
        .began = now,
        .call_time = is_watched ? view->call_time : 0,
    };
    view->is_pending = append_call(view);
    if (view->is_pending)
        task_post(runtime, &view->task);
    return view->is_pending;
}

/* This query's view, or else the one whose rest ends first. NULL if all are pending. */
static struct view *find_place(struct views *views, enum op op, const struct view_query *query)
{
    struct view *eldest = NULL;
    for (struct view *view = views->all; view < views->all + MOST_VIEWS; view++) {
        if (is_for(view, op, query))
            return view;
        if (!view->is_pending && (!eldest || view->rests_until < eldest->rests_until))
            eldest = view;
    }
    return eldest;
}

/* A resting view is never displaced, since that would cut its rest short. */
const struct view *views_get(struct views *views, enum op op, const struct view_query *query)
{
    struct view *view = find_place(views, op, query);
    if (view && (view->is_pending || uv_hrtime() < view->rests_until))
        return is_for(view, op, query) ? view : NULL;
    return view && begin(views, view, op, query) ? view : NULL;
}

static void on_rewritten(void *observer, const char *session)
{
    struct views *views = observer;
    for (struct view *view = views->all; view < views->all + MOST_VIEWS; view++) {
        if (strcmp(view->query.session, session) == 0) {
            view->is_outdated = true;
            view->rests_until = 0;
        }
    }
}

void views_init(struct views *views, struct sessions *sessions, struct task *owner)
{
    *views = (struct views){.sessions = sessions, .owner = owner};
    sessions->on_rewritten = on_rewritten;
    sessions->observer = views;
    renderer_init(&views->renderer, sessions->runtime);
}

void views_clear(struct views *views)
{
    for (size_t i = 0; i < MOST_VIEWS; i++)
        free(views->all[i].text);
}
