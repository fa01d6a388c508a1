/* stats. */
#include "daemon/ops/blend.h"
#include "daemon/ops/monitor.h"

enum {
    POINT_TEXT = 80
};

static bool plan_stats(struct serving *serving)
{
    plan_description(serving);
    serving->text += POINT_TEXT * MATLUNCH_HISTORY_LIMIT;
    plan_monitor_stats(serving);
    plan_blend_stats(serving);
    return true;
}

static json_t *history_to_json(const struct matlunch *learner)
{
    struct matlunch_point points[MATLUNCH_HISTORY_LIMIT];
    size_t count = matlunch_history(learner, points);
    json_t *t = json_array(), *regret = json_array(), *bound = json_array();
    for (size_t i = 0; i < count; i++) {
        array_push(&t, count_to_json(points[i].t));
        array_push(&regret, number_to_json(points[i].regret));
        array_push(&bound, number_to_json(points[i].bound));
    }
    return json_pack("{s:o, s:o, s:o}", "t", t, "regret", regret, "bound", bound);
}

static bool serve_stats(struct serving *serving)
{
    const struct outline *outline = &serving->cost.outline;
    json_t **object = &serving->object;
    put_description(serving);
    const char *comparator = matlunch_comparator(&outline->config);
    object_put(object, "comparator", comparator ? json_string(comparator) : json_null());
    object_put(object, "memory", count_to_json(outline_memory(outline)));
    object_put(object, "history", history_to_json(serving->model->learner));
    put_monitor_stats(serving);
    return put_blend_stats(serving);
}

const struct op_row STATS_OP = {
    .syntax = {"stats", .needs = MEMBER_SESSION},
    .plan = plan_stats,
    .serve = serve_stats,
};
