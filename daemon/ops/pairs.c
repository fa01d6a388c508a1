/* merge and compare, which take another session as a snapshot. */
#include "daemon/ops/op.h"
#include "protocol/snapshot.h"

#include <stdlib.h>

/* ---- The other session ---- */

/* Its size is checked here, before it is built. The library checks the rest. */
static bool plan_other(struct serving *serving, const char *op)
{
    const struct request *request = serving->request;
    const struct matlunch_config *config = &serving->cost.outline.config;
    struct outline other;
    if (!snapshot_peek(request->attachment.bytes, request->attachment.size, &other,
                       &serving->fault))
        return false;
    if (other.config.n != config->n)
        return refuse(&serving->fault, FAULT_BAD_REQUEST,
                      "cannot %s: session %s has n = %zu, and the snapshot has n = %zu", op,
                      request->session, config->n, other.config.n);
    if ((other.config.space == MATLUNCH_CLASSICAL) != (config->space == MATLUNCH_CLASSICAL))
        return refuse(&serving->fault, FAULT_BAD_REQUEST,
                      "cannot %s: session %s and the snapshot differ in space", op,
                      request->session);
    if (!other.names_size != !serving->model->features)
        return refuse(&serving->fault, FAULT_BAD_REQUEST,
                      "cannot %s: only one of session %s and the snapshot has features, so they "
                      "cannot be matched",
                      op, request->session);
    struct matlunch_cost pair = matlunch_pair_cost(config);
    serving->cost.scratch += outline_memory(&other) + pair.memory + config->n * sizeof(size_t);
    serving->cost.work += matlunch_work_bound(&other.config) + pair.work;
    return true;
}

struct other {
    struct model model;
    size_t *order; /* its index of each of this session's features; NULL if they have no names */
};

/* Fills a zeroed `other`, to be closed whatever the result. */
static bool open_other(struct serving *serving, struct other *other)
{
    const struct request *request = serving->request;
    const struct features *own = serving->model->features;
    if (!snapshot_decode(request->attachment.bytes, request->attachment.size, &other->model,
                         &serving->fault))
        return false;
    if (own && !(other->order = malloc(own->count * sizeof(size_t))))
        return refuse_for_memory(&serving->fault);
    for (size_t i = 0; own && i < own->count; i++)
        if (!features_find(other->model.features, own->names[i], &other->order[i]))
            return refuse(&serving->fault, FAULT_BAD_REQUEST,
                          "the snapshot lacks \"%s\", a feature of session %s", own->names[i],
                          request->session);
    return true;
}

static void close_other(struct other *other)
{
    model_clear(&other->model);
    free(other->order);
}

/* ---- merge ---- */

static bool plan_merge(struct serving *serving)
{
    return plan_other(serving, "merge");
}

static bool serve_merge(struct serving *serving)
{
    struct other other = {0};
    bool ok = open_other(serving, &other) &&
              succeeded(serving, matlunch_merge(serving->model->learner, other.model.learner,
                                                other.order, &serving->error));
    close_other(&other);
    if (ok)
        put_report(serving);
    return ok;
}

const struct op_row MERGE_OP = {
    .syntax = {"merge", MEMBER_SESSION | MEMBER_SNAPSHOT, MEMBER_T},
    .effect = EFFECT_REWRITTEN,
    .plan = plan_merge,
    .serve = serve_merge,
};

/* ---- compare ---- */

/* One buffer holds the changes and then the directions. */
struct layout {
    struct matlunch_shape changes, directions;
    size_t size;
};

static struct layout lay_out(const struct matlunch_config *config)
{
    bool is_complex = config->space == MATLUNCH_COMPLEX;
    size_t k = config->k, doubles = k * config->n * (is_complex ? 2 : 1);
    return (struct layout){
        .changes = {.rank = 1, .extent = {k}, .doubles = k},
        .directions = {.rank = 2,
                       .extent = {k, config->n},
                       .is_complex = is_complex,
                       .doubles = doubles},
        .size = (k + doubles) * sizeof(double),
    };
}

static bool plan_compare(struct serving *serving)
{
    struct layout layout = lay_out(&serving->cost.outline.config);
    serving->cost.reply += layout.size;
    if (!serving->request->binary)
        serving->array_text +=
            array_text_bound(&layout.changes) + array_text_bound(&layout.directions);
    return plan_other(serving, "compare");
}

/* Takes the buffer. */
static void put_comparison(struct serving *serving, const struct matlunch_comparison *comparison,
                           const struct layout *layout)
{
    json_t **object = &serving->object;
    object_put(object, "t", count_to_json(serving->subject->t));
    object_put(object, "fidelity", number_to_json(comparison->fidelity));
    if (!isnan(comparison->frechet))
        object_put(object, "frechet", number_to_json(comparison->frechet));
    if (serving->request->binary) {
        object_put(object, "changes", array_in_attachment(0, &layout->changes));
        object_put(object, "directions",
                   array_in_attachment(layout->changes.doubles, &layout->directions));
        serving->reply->attachment = comparison->changes;
        serving->reply->attachment_size = layout->size;
    } else {
        object_put(object, "changes", array_to_json(comparison->changes, &layout->changes));
        object_put(object, "directions",
                   array_to_json(comparison->directions, &layout->directions));
        free(comparison->changes);
    }
}

static bool serve_compare(struct serving *serving)
{
    struct layout layout = lay_out(&serving->cost.outline.config);
    double *buffer = malloc(layout.size);
    if (!buffer)
        return refuse_for_memory(&serving->fault);
    struct matlunch_comparison comparison = {.changes = buffer,
                                             .directions = buffer + layout.changes.doubles};
    struct other other = {0};
    bool ok = open_other(serving, &other) &&
              succeeded(serving, matlunch_compare(serving->model->learner, other.model.learner,
                                                  other.order, &comparison, &serving->error));
    close_other(&other);
    if (ok)
        put_comparison(serving, &comparison, &layout);
    else
        free(buffer);
    return ok;
}

const struct op_row COMPARE_OP = {
    .syntax = {"compare", .needs = MEMBER_SESSION | MEMBER_SNAPSHOT},
    .plan = plan_compare,
    .serve = serve_compare,
};
