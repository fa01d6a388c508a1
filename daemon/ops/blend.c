/* forecast and observe, and a blend's part in stats. */
#include "daemon/ops/blend.h"

#include <stdlib.h>

/* ---- forecast and observe ---- */

static bool plan_keyed(struct serving *serving)
{
    const struct request *request = serving->request;
    const struct matlunch_config *config = &serving->cost.outline.config;
    serving->cost.record = matlunch_record_bound(config, MATLUNCH_X);
    return plan_for_blend(serving) &&
           plan_fields(serving, request->want | serving->model->standing);
}

static bool plan_forecast(struct serving *serving)
{
    const struct sent_trial *sent = &serving->request->trial;
    const struct matlunch_config *config = &serving->cost.outline.config;
    if (!plan_keyed(serving))
        return false;
    serving->cost.growth = matlunch_forecast_memory(config);
    serving->cost.scratch += trial_scratch(sent, config->n);
    return !sent->trial.is_complex ||
           refuse(&serving->fault, FAULT_BAD_REQUEST, "x is complex, and forecasts are real");
}

static bool serve_forecast(struct serving *serving)
{
    const struct request *request = serving->request;
    struct matlunch_report *report = &serving->report;
    struct matlunch_trial trial;
    double *converted = NULL;
    bool ok = trial_bind(&request->trial, &request->attachment, serving->model, request->session,
                         &trial, &converted, &serving->fault) &&
              succeeded(serving, matlunch_forecast(serving->model->learner, request->key,
                                                   trial.values, report, &serving->error));
    free(converted);
    if (!ok)
        return false;
    if (report->record && report->record_size == 0)
        serving->effect = EFFECT_NONE;
    put_report(serving);
    return true;
}

static bool serve_observe(struct serving *serving)
{
    const struct request *request = serving->request;
    if (!succeeded(serving,
                   matlunch_observe(serving->model->learner, request->key,
                                    request->trial.trial.label, &serving->report, &serving->error)))
        return false;
    put_report(serving);
    return true;
}

const struct op_row FORECAST_OP = {
    .syntax = {"forecast", MEMBER_SESSION | MEMBER_KEY | MEMBER_X, MEMBER_WANT},
    .effect = EFFECT_RECORDED,
    .plan = plan_forecast,
    .serve = serve_forecast,
};

const struct op_row OBSERVE_OP = {
    .syntax = {"observe", MEMBER_SESSION | MEMBER_KEY | MEMBER_Y_OR_NULL,
               MEMBER_WANT | MEMBER_CURSOR},
    .effect = EFFECT_RECORDED,
    .plan = plan_keyed,
    .serve = serve_observe,
};

/* ---- stats ---- */

enum {
    EXPERT_TEXT = 152,   /* less its name */
    EXPERT_MEMORY = 768, /* jansson's object, beyond what its text implies */
};

void plan_blend_stats(struct serving *serving)
{
    const struct outline *outline = &serving->cost.outline;
    if (!is_blend(&outline->config))
        return;
    size_t listed = serving->request->omits_features ? 0 : outline->config.n;
    serving->text += listed * EXPERT_TEXT + list_text_bound(outline, listed);
    serving->cost.scratch +=
        outline->config.n * sizeof(struct matlunch_expert) + listed * EXPERT_MEMORY;
}

static double relative_loss(const struct matlunch_expert *expert)
{
    return expert->blend_loss > 0 ? expert->loss / expert->blend_loss : 1 + expert->loss;
}

size_t best_expert(const struct matlunch_expert *experts, size_t n)
{
    uint64_t most_trials = 1;
    for (size_t i = 0; i < n; i++)
        most_trials = experts[i].trials > most_trials ? experts[i].trials : most_trials;
    size_t best = MATLUNCH_NONE;
    for (size_t i = 0; i < n; i++)
        if (2 * experts[i].trials >= most_trials &&
            (best == MATLUNCH_NONE || relative_loss(&experts[i]) < relative_loss(&experts[best])))
            best = i;
    return best;
}

json_t *expert_to_json(const struct matlunch_expert *expert, json_t *name)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "name", name, "weight",
                     number_to_json(expert->weight), "trials", count_to_json(expert->trials),
                     "loss", number_to_json(expert->loss), "blend_loss",
                     number_to_json(expert->blend_loss));
}

bool put_blend_stats(struct serving *serving)
{
    const struct model *model = serving->model;
    const struct matlunch_config *config = &serving->cost.outline.config;
    if (!is_blend(config))
        return true;
    struct matlunch_blend_stats stats;
    struct matlunch_expert *experts = malloc(config->n * sizeof *experts);
    if (!experts)
        return refuse_for_memory(&serving->fault);
    bool ok =
        succeeded(serving, matlunch_blend_stats(model->learner, &stats, experts, &serving->error));
    if (ok) {
        object_put(&serving->object, "pending", count_to_json(stats.pending));
        object_put(&serving->object, "mean_loss", number_to_json(stats.mean_loss));
    }
    if (ok && !serving->request->omits_features) {
        json_t *list = json_array();
        for (size_t i = 0; i < config->n; i++)
            array_push(&list, expert_to_json(&experts[i], feature_to_json(model->features, i)));
        object_put(&serving->object, "experts", list);
        size_t best = best_expert(experts, config->n);
        object_put(&serving->object, "best_expert",
                   best == MATLUNCH_NONE ? json_null() : count_to_json(best));
    }
    free(experts);
    return ok;
}
