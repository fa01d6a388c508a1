#include "lib/blend/blend.h"

#include "lib/blend/saving.h"

#include <math.h>
#include <stdlib.h>

/* ---- What a configuration implies ---- */

static enum matlunch_status resolve(const struct learner_type *type, struct matlunch_config *config,
                                    struct matlunch_error *error)
{
    (void)type;
    if (config->quantile >= 1)
        return REFUSE(error, MATLUNCH_INVALID,
                      "quantile is %g; it must lie between 0 and 1, such as 0.9", config->quantile);
    if (config->k > 1)
        return REFUSE(error, MATLUNCH_INVALID, "blend has no components; leave k out");
    return MATLUNCH_OK;
}

static struct traits traits(const struct learner_type *type, const struct matlunch_config *config)
{
    (void)type;
    (void)config;
    return (struct traits){
        .trials = 1 << MATLUNCH_X,
        .takes_labels = true,
        .takes_absences = true,
        .comparator = "the expert that beat the blend by most, on the trials that it took part in",
        .default_field = MATLUNCH_WEIGHTS,
    };
}

static const char *obstacle(const struct learner_type *type, const struct matlunch_config *config,
                            enum matlunch_field field)
{
    (void)type;
    (void)config;
    return field == MATLUNCH_WEIGHTS || field == MATLUNCH_IGNORED
               ? NULL
               : "it gives only weights and ignored";
}

static size_t memory_bound(const struct learner_type *type, const struct matlunch_config *config)
{
    (void)type;
    return sizeof(struct blend) + config->n * EXPERT_MEMORY;
}

static double work_bound(const struct learner_type *type, const struct matlunch_config *config)
{
    (void)type;
    return 1000 * (double)config->n;
}

static size_t state_bound(const struct learner_type *type, const struct matlunch_config *config)
{
    (void)type;
    return blend_state_bound(config->n);
}

static size_t record_bound(const struct learner_type *type, const struct matlunch_config *config,
                           enum matlunch_trial_kind kind)
{
    (void)type;
    (void)kind;
    return blend_record_bound(config->n);
}

/* Its keys and retired experts. */
static size_t extra_memory(const struct matlunch *learner)
{
    const struct blend *blend = learner->state;
    size_t retired = blend->experts.capacity - learner->config.n;
    return keys_memory(&blend->keys) + retired * EXPERT_MEMORY;
}

size_t blend_key_memory(size_t n)
{
    return KEY_OVERHEAD + MATLUNCH_KEY_LIMIT + 1 + ticket_size(n);
}

/* ---- Life ---- */

static enum matlunch_status open_blend(struct matlunch *learner, struct sections *saved,
                                       struct matlunch_error *error)
{
    struct blend *blend = learner->state = calloc(1, sizeof *blend);
    if (!blend)
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    keys_open(&blend->keys);
    if (saved)
        return blend_load(learner, saved, error);
    blend->guard.last_outcome = NAN;
    bool is_open = experts_open(&blend->experts, learner->config.n);
    return refusal_explain(error, is_open ? MATLUNCH_OK : MATLUNCH_NO_MEMORY);
}

static void close_blend(struct matlunch *learner)
{
    struct blend *blend = learner->state;
    if (blend) {
        keys_close(&blend->keys);
        experts_close(&blend->experts);
    }
    free(blend);
}

/* ---- Trials whose outcome comes with them ---- */

static enum matlunch_status predict(struct matlunch *learner, struct matlunch_report *report,
                                    struct matlunch_error *error)
{
    (void)error;
    round_report_weights(learner->state, report);
    return MATLUNCH_OK;
}

static enum matlunch_status score(struct matlunch *learner, const struct matlunch_trial *trial,
                                  struct matlunch_report *report, struct matlunch_error *error)
{
    struct issue issue;
    enum matlunch_status status = round_issue(learner, trial->values, &issue, error);
    if (status)
        return status;
    round_report_trial(learner, &issue, trial->has_label ? trial->label : NAN, report);
    return predict(learner, report, error);
}

static enum matlunch_status update(struct matlunch *learner, const struct matlunch_trial *trial,
                                   struct matlunch_report *report, struct matlunch_error *error)
{
    struct issue issue;
    enum matlunch_status status = round_issue(learner, trial->values, &issue, error);
    if (status)
        return status;
    round_report_trial(learner, &issue, trial->label, report);
    round_learn(learner, &issue, trial->label);
    blend_record(learner, (struct change){NULL, &issue, trial->values, &trial->label}, report);
    return predict(learner, report, error);
}

static const struct family blend_family = {
    .least_n = 1,
    .resolve = resolve,
    .traits = traits,
    .obstacle = obstacle,
    .memory_bound = memory_bound,
    .work_bound = work_bound,
    .state_bound = state_bound,
    .record_bound = record_bound,
    .extra_memory = extra_memory,
    .open = open_blend,
    .close = close_blend,
    .save = blend_save,
    .replay = blend_replay,
    .update = update,
    .score = score,
    .predict = predict,
};

const struct learner_type blend_type = {
    .name = "blend",
    .family = &blend_family,
    .spaces = CLASSICAL_SPACE,
    .settings = SETTINGS("quantile"),
};
