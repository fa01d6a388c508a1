/* amend: adding and retiring a blend's experts, by name. Sent twice, it changes nothing more. */
#include "daemon/ops/op.h"

#include <stdlib.h>
#include <string.h>

static size_t count_of(const struct features *names)
{
    return names ? names->count : 0;
}

static bool has(const struct features *names, const char *name)
{
    size_t index;
    return names && features_find(names, name, &index);
}

/* Looking the names up could be slow, so the outline is for adding all and retiring none. */
static bool plan_amend(struct serving *serving)
{
    const struct request *request = serving->request;
    struct outline *outline = &serving->cost.outline;
    if (!plan_for_blend(serving))
        return false;
    if (!serving->model->features)
        return refuse(&serving->fault, FAULT_BAD_REQUEST,
                      "amend goes by name, but session %s was opened without features",
                      request->session);
    outline->extra +=
        features_memory_of(serving->model->features) + features_memory_of(request->retire);
    outline->config.n += count_of(request->add);
    outline->names_size += request->add ? request->add->text_size : 0;
    serving->cost.scratch += outline_memory(outline);
    plan_description(serving);
    return plan_dimension(serving);
}

static bool check_retirements(struct serving *serving)
{
    const struct request *request = serving->request;
    const struct model *model = serving->model;
    for (size_t i = 0; i < count_of(request->retire); i++) {
        const char *name = request->retire->names[i];
        if (has(request->add, name))
            return refuse(&serving->fault, FAULT_BAD_REQUEST, "\"%s\" is in both add and retire",
                          name);
        if (!has(model->features, name) && !has(model->retired, name) &&
            !has(model->original, name))
            return refuse(&serving->fault, FAULT_BAD_REQUEST,
                          "retire names \"%s\", not a feature of session %s", name,
                          request->session);
    }
    return true;
}

/* The changes that an amendment really makes. */
struct change {
    size_t *retired; /* indexes */
    size_t retired_count, added_count;
    char *text; /* the names afterwards, each ended by a zero */
    size_t text_size;
};

static void compute_change(const struct request *request, const struct features *features,
                           struct change *change)
{
    char *end = change->text;
    for (size_t i = 0; i < features->count; i++)
        if (has(request->retire, features->names[i]))
            change->retired[change->retired_count++] = i;
        else
            end = stpcpy(end, features->names[i]) + 1;
    for (size_t i = 0; i < count_of(request->add); i++)
        if (!has(features, request->add->names[i])) {
            end = stpcpy(end, request->add->names[i]) + 1;
            change->added_count++;
        }
    change->text_size = (size_t)(end - change->text);
}

static void exchange(struct features **one, struct features **other)
{
    struct features *first = *one;
    *one = *other;
    *other = first;
}

static bool apply(struct serving *serving, const struct change *change)
{
    struct model *model = serving->model;
    struct fault *fault = &serving->fault;
    if (change->text_size == 0)
        return refuse(fault, FAULT_BAD_REQUEST, "a blend must keep at least one expert");
    struct features *features = NULL, *retired = NULL;
    bool ok =
        features_from_text(change->text, change->text_size, &features, fault) &&
        features_copy(serving->request->retire, &retired, fault) &&
        succeeded(serving, matlunch_amend(model->learner, change->retired, change->retired_count,
                                          change->added_count, &serving->error));
    if (ok) {
        exchange(&model->features, &features);
        if (!model->original)
            exchange(&model->original, &features);
        if (retired)
            exchange(&model->retired, &retired);
        model_set_instance(model, draw_bits());
    }
    features_free(features);
    features_free(retired);
    return ok;
}

static bool serve_amend(struct serving *serving)
{
    if (!check_retirements(serving))
        return false;
    const struct features *features = serving->model->features;
    struct change change = {
        .retired = malloc(features->count * sizeof(size_t)),
        .text = malloc(serving->cost.outline.names_size),
    };
    bool ok = change.retired && change.text;
    if (ok)
        compute_change(serving->request, features, &change);
    else
        refuse_for_memory(&serving->fault);
    if (change.retired_count + change.added_count > 0)
        ok = apply(serving, &change);
    else
        serving->effect = EFFECT_NONE;
    free(change.retired);
    free(change.text);
    if (ok)
        put_opened(serving);
    return ok;
}

const struct op_row AMEND_OP = {
    .syntax = {"amend", MEMBER_SESSION, MEMBER_AMENDMENT},
    .effect = EFFECT_REWRITTEN,
    .plan = plan_amend,
    .serve = serve_amend,
};
