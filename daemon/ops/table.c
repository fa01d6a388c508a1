#include "daemon/ops/table.h"

#include "daemon/runtime/metrics.h"
#include "protocol/limits.h"
#include "protocol/parse.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* These act on no session, and are answered where they arrive. */
static const struct op_row UNKNOWN_OP = {.syntax = {.name = "unknown"}};
static const struct op_row PING_OP = {.syntax = {.name = "ping"}};
static const struct op_row AUTH_OP = {.syntax = {"auth", .takes = MEMBER_TOKEN | MEMBER_SESSION}};
static const struct op_row LIST_OP = {.syntax = {"list", .takes = MEMBER_PAGE}};

/* Each of these is defined beside its functions. */
extern const struct op_row OPEN_OP, IMPORT_OP, EXPORT_OP, DELETE_OP; /* lifecycle.c */
extern const struct op_row UPDATE_OP, SCORE_OP, PREDICT_OP;          /* trials.c */
extern const struct op_row STATS_OP;                                 /* stats.c */
extern const struct op_row MERGE_OP, COMPARE_OP;                     /* pairs.c */
extern const struct op_row REBASELINE_OP;                            /* monitor.c */
extern const struct op_row FORECAST_OP, OBSERVE_OP;                  /* blend.c */
extern const struct op_row AMEND_OP;                                 /* amend.c */

static const struct op_row *const OPS[] = {
    [OP_UNKNOWN] = &UNKNOWN_OP,
    [OP_PING] = &PING_OP,
    [OP_AUTH] = &AUTH_OP,
    [OP_LIST] = &LIST_OP,
    [OP_UPDATE] = &UPDATE_OP,
    [OP_STATS] = &STATS_OP,
    [OP_EXPORT] = &EXPORT_OP,
    &OPEN_OP,
    &SCORE_OP,
    &PREDICT_OP,
    &DELETE_OP,
    &IMPORT_OP,
    &MERGE_OP,
    &COMPARE_OP,
    &REBASELINE_OP,
    &FORECAST_OP,
    &OBSERVE_OP,
    &AMEND_OP,
};

const unsigned OP_COUNT = sizeof OPS / sizeof(const struct op_row *);
_Static_assert(sizeof OPS <= MAX_OPS * sizeof(const struct op_row *), "each op has a counter");

static const struct op_syntax *syntax_of(unsigned op)
{
    return op < OP_COUNT ? &OPS[op]->syntax : NULL;
}

const char *op_name(unsigned op)
{
    return OPS[op]->syntax.name;
}

bool request_decode(struct request *request, const struct line *line, size_t max_attachment,
                    struct fault *fault)
{
    return request_parse(request, line, max_attachment, syntax_of, fault);
}

bool op_needs_model(const struct request *request)
{
    return !OPS[request->op]->skips_model || request->instance;
}

/* Whether the session is the one that the request means. */
static bool find_session(struct serving *serving)
{
    const struct request *request = serving->request;
    struct model *model = serving->model = serving->subject->model;
    if (!serving->subject->exists && !OPS[request->op]->may_create)
        return refuse(&serving->fault, FAULT_NOT_FOUND,
                      "there is no session %s; open creates one, and list shows those that exist",
                      request->session);
    if (!request->instance || (model->learner && strcmp(request->instance, model->instance) == 0))
        return true;
    refuse(&serving->fault, FAULT_CONFLICT,
           "session %s has been deleted, replaced or amended since that instance; open it again",
           request->session);
    serving->fault.instance = model->learner ? model->instance : NULL;
    return false;
}

/* Checks `t` and `chained`. They depend on the requests ahead, so op_cost cannot check them. */
static bool is_next_in_order(struct serving *serving)
{
    const struct request *request = serving->request;
    uint64_t next = serving->subject->t + 1;
    if (request->t && request->t != next)
        return refuse(&serving->fault, FAULT_CONFLICT,
                      "t is %" PRIu64 ", but the next trial of session %s is number %" PRIu64,
                      request->t, request->session, next);
    return !(request->chained && serving->subject->follows_refusal) ||
           refuse(&serving->fault, FAULT_CONFLICT,
                  "this update is chained, and the one before it on session %s was refused",
                  request->session);
}

/* A reply must be known to fit before anything is learned, so each number counts at its longest. */
static bool plan(struct serving *serving)
{
    const struct op_row *op = OPS[serving->request->op];
    serving->effect = op->effect;
    serving->cost.reshapes = op->effect == EFFECT_REWRITTEN;
    if (serving->model->learner)
        serving->cost.outline = model_outline(serving->model);
    if (op->plan && !op->plan(serving))
        return false;
    if (REPLY_TEXT_BOUND + serving->text > MAX_LINE)
        return refuse(&serving->fault, FAULT_TOO_LARGE,
                      "the features could pass %d MiB in a reply; give fewer or shorter ones, or n "
                      "in their place",
                      MAX_LINE >> 20);
    serving->text += serving->array_text + fields_text_bound(&serving->fields);
    return REPLY_TEXT_BOUND + serving->text <= MAX_LINE ||
           refuse(&serving->fault, FAULT_TOO_LARGE,
                  "the reply could pass %d MiB as text; add \"binary\":true, or want less",
                  MAX_LINE >> 20);
}

enum {
    WORK_PER_REQUEST = 40000,
    WORK_PER_TEXT_BYTE = 80,
};

struct cost op_cost(const struct request *request, const struct subject *subject)
{
    struct serving serving = {.request = request, .subject = subject};
    if (!find_session(&serving) || !plan(&serving))
        return (struct cost){.reply = REPLY_TEXT_BOUND, .work = WORK_PER_REQUEST};
    struct cost cost = serving.cost;
    /* A list of features needs room, but is nearly always too short to count as work. */
    size_t line =
        REPLY_TEXT_BOUND + serving.text + fields_list_bound(&serving.fields, &cost.outline);
    cost.reply += line + serving.fields.doubles * sizeof(double);
    cost.scratch += line * SCRATCH_PER_TEXT_BYTE;
    cost.work += WORK_PER_REQUEST + (double)serving.text * WORK_PER_TEXT_BYTE +
                 (double)request->attachment.size;
    if (cost.outline.config.n)
        cost.work += matlunch_work_bound(&cost.outline.config);
    return cost;
}

enum effect op_serve(const struct request *request, const struct subject *subject,
                     struct record *record, struct reply *reply)
{
    struct serving serving = {
        .request = request,
        .subject = subject,
        .report = {.record = record->bytes, .loss = NAN, .forecast = NAN},
        .object = reply_begin(request),
        .reply = reply,
    };
    struct fields *fields = &serving.fields;
    if (!find_session(&serving) || !is_next_in_order(&serving) || !plan(&serving) ||
        !fields_allocate(fields, &serving.report, &serving.fault) ||
        !OPS[request->op]->serve(&serving)) {
        free(fields->buffer);
        json_decref(serving.object);
        serving.fault.t = subject->t;
        reply_fault(reply, request, &serving.fault);
        return EFFECT_NONE;
    }
    fields_to_json(fields, serving.model->features, &serving.object);
    if (fields->binary && fields->array_doubles > 0) {
        reply->attachment = fields->buffer;
        reply->attachment_size = fields->array_doubles * sizeof(double);
    } else {
        free(fields->buffer);
    }
    reply_finish(reply, serving.object);
    record->size = serving.report.record_size;
    if (serving.effect && subject->exists && serving.model->learner)
        serving.model->revision++;
    if (request->cursor)
        model_set_cursor(serving.model, request->cursor, strlen(request->cursor));
    return serving.effect;
}
