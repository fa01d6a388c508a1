#include "daemon/ops/op.h"

#include <sodium.h>

unsigned want_or(const struct serving *serving, unsigned usual)
{
    return serving->request->given & MEMBER_WANT ? serving->request->want : usual;
}

bool plan_fields(struct serving *serving, unsigned want)
{
    return fields_plan(&serving->fields, &serving->cost.outline.config, want,
                       serving->request->binary, &serving->fault);
}

bool plan_prediction(struct serving *serving, unsigned want)
{
    unsigned of_trial = want & fields_of_trial();
    return of_trial ? refuse(&serving->fault, FAULT_BAD_REQUEST,
                             "%s describes a trial; want it of score or update",
                             matlunch_field_name(__builtin_ctz(of_trial)))
                    : plan_fields(serving, want);
}

bool plan_for_blend(struct serving *serving)
{
    return is_blend(&serving->cost.outline.config) ||
           refuse(&serving->fault, FAULT_BAD_REQUEST, "session %s is %s, and this op is for blend",
                  serving->request->session, serving->cost.outline.config.learner);
}

bool plan_dimension(struct serving *serving)
{
    const struct matlunch_config *config = &serving->cost.outline.config;
    if (config->space == MATLUNCH_CLASSICAL)
        return config->n <= MAX_CLASSICAL_DIMENSION ||
               refuse(&serving->fault, FAULT_TOO_LARGE,
                      "n is %zu, and a classical session has at most %d", config->n,
                      MAX_CLASSICAL_DIMENSION);
    return config->n <= serving->subject->max_dimension ||
           refuse(&serving->fault, FAULT_TOO_LARGE,
                  "n is %zu, and this daemon's --max-dimension is %zu", config->n,
                  serving->subject->max_dimension);
}

void plan_description(struct serving *serving)
{
    const struct outline *outline = &serving->cost.outline;
    serving->text += settings_text_bound(&outline->config);
    if (outline->names_size && !serving->request->omits_features)
        serving->text += features_json_bound(outline->config.n, outline->names_size);
}

bool succeeded(struct serving *serving, enum matlunch_status status)
{
    struct fault *fault = &serving->fault;
    if (library_agrees(status, &serving->error, fault))
        return true;
    const struct features *features = serving->model->features;
    fault->feature = serving->error.feature;
    if (features && fault->feature < features->count) {
        fault->feature_name = features->names[fault->feature];
        fault_prefix(fault, "feature \"%s\": ", fault->feature_name);
    } else if (fault->feature != MATLUNCH_NONE) {
        fault_prefix(fault, "x[%zu]: ", fault->feature);
    }
    return serving->error.row != MATLUNCH_NONE && serving->request->trial.trial.rows > 0 &&
           refuse_row(fault, serving->error.row);
}

uint64_t draw_bits(void)
{
    uint64_t bits;
    randombytes_buf(&bits, sizeof bits);
    return bits;
}

void put_report(struct serving *serving)
{
    json_t **object = &serving->object;
    struct matlunch_totals totals = matlunch_totals_of(serving->model->learner);
    object_put(object, "t", count_to_json(totals.t));
    if (!isnan(serving->report.forecast))
        object_put(object, "forecast", number_to_json(serving->report.forecast));
    if (!isnan(serving->report.loss))
        object_put(object, "loss", number_to_json(serving->report.loss));
    object_put(object, "total_loss", number_to_json(totals.total_loss));
    object_put(object, "best_loss", number_to_json(totals.best_loss));
    object_put(object, "regret", number_to_json(totals.regret));
    object_put(object, "bound", number_to_json(totals.bound));
}

static json_t *config_to_json(const struct model *model, bool omits_features)
{
    json_t *config = settings_to_json(matlunch_config_of(model->learner)), *want = json_array();
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (model->want & WANT(field))
            array_push(&want, json_string(matlunch_field_name(field)));
    object_put(&config, "want", want);
    if (model->features && !omits_features)
        object_put(&config, "features", features_to_json(model->features));
    return config;
}

static json_t *takes_to_json(const struct matlunch_config *config)
{
    json_t *members = json_array();
    for (enum matlunch_trial_kind kind = MATLUNCH_X; kind <= MATLUNCH_MATRIX; kind++)
        if (matlunch_takes(config, kind))
            array_push(&members, json_string(matlunch_trial_name(kind)));
    if (matlunch_takes_labels(config))
        array_push(&members, json_string("y"));
    return members;
}

void put_description(struct serving *serving)
{
    const struct model *model = serving->model;
    json_t **object = &serving->object;
    object_put(object, "session", json_string(serving->request->session));
    object_put(object, "instance", json_string(model->instance));
    object_put(object, "cursor", model->has_cursor ? json_string(model->cursor) : json_null());
    object_put(object, "config", config_to_json(model, serving->request->omits_features));
    object_put(object, "takes", takes_to_json(matlunch_config_of(model->learner)));
    put_report(serving);
}

void put_opened(struct serving *serving)
{
    object_put(&serving->object, "created", json_boolean(!serving->subject->exists));
    put_description(serving);
}
