#include "daemon/http/blending.h"

#include "daemon/http/reduce.h"
#include "daemon/ops/blend.h"
#include "protocol/text.h"

#include <stdlib.h>
#include <string.h>

bool blends_forecasts(const struct matlunch_config *config)
{
    return is_blend(config) ||
           (config->space == MATLUNCH_CLASSICAL && strcmp(config->learner, "eg") == 0);
}

size_t blending_memory(const struct matlunch_config *config)
{
    return blends_forecasts(config) ? config->n * sizeof(struct matlunch_expert) : 0;
}

/* Returns the plain mean's loss, which eg does not keep. All its experts are in every trial. */
static double read_experts(struct matlunch *learner, const struct matlunch_report *report,
                           struct matlunch_expert *experts)
{
    struct matlunch_blend_stats stats;
    if (matlunch_blend_stats(learner, &stats, experts, NULL) == MATLUNCH_OK)
        return stats.mean_loss;
    const double *losses = matlunch_expert_losses(learner);
    for (size_t i = 0; i < matlunch_config_of(learner)->n; i++)
        experts[i] = (struct matlunch_expert){report->fields[MATLUNCH_WEIGHTS][i], report->totals.t,
                                              losses[i], report->totals.total_loss};
    return NAN;
}

static json_t *standing_to_json(const struct model *model, const struct matlunch_expert *experts,
                                size_t index)
{
    if (index == MATLUNCH_NONE)
        return json_null();
    return expert_to_json(&experts[index], feature_to_json(model->features, index));
}

json_t *blending_to_json(const struct model *model, const struct matlunch_report *report)
{
    size_t n = matlunch_config_of(model->learner)->n;
    struct matlunch_expert *experts = calloc(n, sizeof *experts);
    if (!experts)
        return NULL;
    double mean_loss = read_experts(model->learner, report, experts);
    struct leaders leaders = leaders_of(report->fields[MATLUNCH_WEIGHTS], n, MOST_LEADERS);
    json_t *heaviest = json_array(), *object = json_object();
    for (size_t i = 0; i < leaders.count; i++)
        array_push(&heaviest, standing_to_json(model, experts, leaders.list[i].index));
    object_put(&object, "experts", heaviest);
    object_put(&object, "best", standing_to_json(model, experts, best_expert(experts, n)));
    object_put(&object, "total_loss", number_to_json(report->totals.total_loss));
    object_put(&object, "mean_loss", number_to_json(mean_loss));
    free(experts);
    return object;
}
