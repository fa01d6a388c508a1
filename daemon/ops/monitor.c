/* rebaseline, and a monitor's part in update and stats. */
#include "daemon/ops/monitor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    EPISODE_TEXT = 112, /* less its suspects */
    SURPRISE_TEXT = 80,
    MOST_SUSPECTS = sizeof(((struct matlunch_episode *)NULL)->suspects) / sizeof(size_t),
};

/* ---- The log ---- */

bool is_in_alarm(const struct model *model)
{
    const char *state = matlunch_state_of(model->learner);
    return state && strcmp(state, matlunch_field_info(MATLUNCH_STATE)->word(MATLUNCH_ALARM)) == 0;
}

static json_t *suspects_to_json(const struct matlunch_episode *episode, const struct model *model)
{
    json_t *suspects = json_array();
    for (size_t i = 0; i < episode->suspect_count; i++)
        array_push(&suspects, feature_to_json(model->features, episode->suspects[i]));
    return suspects;
}

/* Without memory the line is lost, and stats still has the episode. */
void note_episode(struct serving *serving, bool was_in_alarm)
{
    if (is_in_alarm(serving->model) == was_in_alarm)
        return;
    struct matlunch_episode episodes[MATLUNCH_EPISODE_LIMIT];
    size_t count = matlunch_episodes(serving->model->learner, episodes);
    if (count == 0)
        return;
    const struct matlunch_episode *last = &episodes[count - 1];
    char event[128], **notice = &serving->reply->notice;
    if (was_in_alarm)
        snprintf(event, sizeof event,
                 "ended, trials %" PRIu64 " to %" PRIu64 ", peak surprise %.4g", last->start,
                 last->end, last->peak);
    else
        snprintf(event, sizeof event, "started, trial %" PRIu64, last->start);
    json_t *suspects = suspects_to_json(last, serving->model);
    char *names = object_to_text(suspects, 0);
    if (!names || asprintf(notice, "session %s: alarm %s, suspects %s", serving->request->session,
                           event, names) < 0)
        *notice = NULL;
    json_decref(suspects);
    free(names);
}

/* ---- stats ---- */

void plan_monitor_stats(struct serving *serving)
{
    size_t episode = EPISODE_TEXT + list_text_bound(&serving->cost.outline, MOST_SUSPECTS);
    if (matlunch_state_of(serving->model->learner))
        serving->text += MATLUNCH_EPISODE_LIMIT * episode + MATLUNCH_HISTORY_LIMIT * SURPRISE_TEXT;
}

static json_t *alarms_to_json(const struct model *model)
{
    struct matlunch_episode episodes[MATLUNCH_EPISODE_LIMIT];
    size_t count = matlunch_episodes(model->learner, episodes);
    json_t *alarms = json_array();
    for (const struct matlunch_episode *one = episodes; one < episodes + count; one++)
        array_push(&alarms,
                   json_pack("{s:o, s:o, s:o, s:o}", "start", count_to_json(one->start), "end",
                             one->end ? count_to_json(one->end) : json_null(), "peak",
                             number_to_json(one->peak), "suspects", suspects_to_json(one, model)));
    return alarms;
}

static json_t *surprises_to_json(const struct matlunch *learner)
{
    struct matlunch_surprise points[MATLUNCH_HISTORY_LIMIT];
    size_t count = matlunch_surprises(learner, points);
    json_t *t = json_array(), *surprise = json_array(), *threshold = json_array();
    for (size_t i = 0; i < count; i++) {
        array_push(&t, count_to_json(points[i].t));
        array_push(&surprise, number_to_json(points[i].surprise));
        array_push(&threshold, number_to_json(points[i].threshold));
    }
    return json_pack("{s:o, s:o, s:o}", "t", t, "surprise", surprise, "threshold", threshold);
}

void put_monitor_stats(struct serving *serving)
{
    const char *state = matlunch_state_of(serving->model->learner);
    if (!state)
        return;
    object_put(&serving->object, "state", json_string(state));
    object_put(&serving->object, "alarms", alarms_to_json(serving->model));
    object_put(&serving->object, "surprises", surprises_to_json(serving->model->learner));
}

/* ---- rebaseline ---- */

static bool serve_rebaseline(struct serving *serving)
{
    bool was_in_alarm = is_in_alarm(serving->model);
    if (!succeeded(serving, matlunch_rebaseline(serving->model->learner, &serving->error)))
        return false;
    note_episode(serving, was_in_alarm);
    put_report(serving);
    object_put(&serving->object, "state", json_string(matlunch_state_of(serving->model->learner)));
    return true;
}

const struct op_row REBASELINE_OP = {
    .syntax = {"rebaseline", .needs = MEMBER_SESSION},
    .effect = EFFECT_REWRITTEN,
    .serve = serve_rebaseline,
};
