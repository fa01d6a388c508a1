#include "lib/play/round.h"

#include "lib/base/trial.h"
#include "lib/fields/fields.h"
#include "lib/play/block.h"
#include "lib/play/instance.h"
#include "lib/play/saving.h"
#include "lib/stages/stages.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* What follows from the ledger and the sum at each t: the bound, and the draw to be charged. */
static void face_next_trial(struct player *player, bool strayed)
{
    const struct rule *rule = player->rule;
    bool bounded =
        rule->bound && !strayed && player->config->half_life == 0 && !isnan(player->ledger->bound);
    double bound = bounded ? rule->bound(player) : NAN;
    player->ledger->bound = isfinite(bound) ? bound : NAN;
    if (rule->state_length)
        stage_note_change(player, STAGE_OWN);
    if (rule->issue) {
        rule->issue(player);
        stage_note_change(player, STAGE_DRAW);
    }
}

enum matlunch_status round_start(struct player *player)
{
    const struct rule *rule = player->rule;
    enum matlunch_status status = rule->issue ? rule->engine->prepare(player, false) : MATLUNCH_OK;
    if (!status)
        face_next_trial(player, false);
    return status;
}

/* Entries within their limit can still make a squared error, or its gradient, overflow. */
static enum matlunch_status check_step(const struct player *player, const struct round *round,
                                       struct matlunch_error *error)
{
    if (!round->has_label) {
        bool finite = isfinite(player->rule->game->labelled ? round->forecast : round->loss);
        return refusal_explain(error, finite ? MATLUNCH_OK : MATLUNCH_NUMERICAL);
    }
    double gradient = fabs(round->increment.scale) * term_peak(player->config, &round->increment);
    if (round->loss <= STEP_LIMIT && gradient <= STEP_LIMIT)
        return MATLUNCH_OK;
    return REFUSE(error, MATLUNCH_NUMERICAL,
                  "this trial's loss or gradient is past the limit of 1e220; rescale x and y");
}

/* The round points into itself, so it stays where it is. */
static bool begin(struct player *player, const struct matlunch_trial *trial, bool learns,
                  struct round *round)
{
    *round = (struct round){
        .rows = trial_rows(trial),
        .keep = player->keep,
        .given = trial->values,
        .values = player->vector,
        .scales = &round->instance.scale,
        .is_guarded = learns && !trial->force,
        .has_label = trial->has_label,
        .label = trial->has_label ? trial->label : 0,
        .loss = NAN,
        .losses = &round->loss,
        .forecast = NAN,
    };
    return round->rows == 1 || block_allocate(player, round);
}

static enum matlunch_status admit(struct matlunch *learner, const struct matlunch_trial *trial,
                                  struct round *round, struct matlunch_error *error)
{
    struct player *player = player_of(learner);
    if (player->rule->ends_at_horizon && learner->ledger.t >= learner->config.horizon)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s has played its horizon of %" PRIu64
                      " trials; open a session with a longer horizon",
                      learner->config.learner, learner->config.horizon);
    enum matlunch_status status = instance_take(learner, trial, round, error);
    if (!status)
        status = stages_admit(player, round, error);
    if (!status)
        status = instance_check_range(player, trial, round, error);
    if (!status && round->block)
        block_assemble(player, round);
    round->increment = round->instance;
    return status;
}

/* All of an admitted round that comes before learning. */
static enum matlunch_status charge(struct player *player, struct round *round,
                                   struct matlunch_report *report, struct matlunch_error *error)
{
    const struct engine *engine = player->rule->engine;
    round->needs_spectrum = round->block || fields_need_spectrum(player, report);
    enum matlunch_status status = fields_reserve(player, report);
    if (!status)
        status = engine->prepare(player, round->needs_spectrum);
    if (status)
        return refusal_explain(error, status);

    status = engine->charge(player, round, error);
    if (status)
        return status;
    report->loss = round->block ? block_total(round) : round->loss;
    report->forecast = round->forecast;
    status = check_step(player, round, error);
    return status ? status : fields_describe(player, round, report, error);
}

static enum matlunch_status learn(struct player *player, const struct round *round)
{
    enum matlunch_status status = player->rule->engine->add(player, round);
    if (status)
        return status;
    struct ledger *ledger = player->ledger;
    player->has_weights = false;
    stages_follow(player, round);
    ledger->t += round->rows;
    for (size_t row = 0; row < round->rows; row++)
        ledger->mass = player->keep * ledger->mass + 1;
    running_add(&ledger->total_loss, round->keep, round->loss);
    running_add(&ledger->linear_loss, round->keep, round->linear_loss);
    player->rule->engine->update_ledger(player, round);
    face_next_trial(player, round->strays);
    return MATLUNCH_OK;
}

static enum matlunch_status play(struct matlunch *learner, bool learns,
                                 const struct matlunch_trial *trial, struct matlunch_report *report,
                                 struct matlunch_error *error)
{
    struct player *player = player_of(learner);
    struct round round;
    if (!begin(player, trial, learns, &round))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    enum matlunch_status status = admit(learner, trial, &round, error);
    if (!status)
        status = charge(player, &round, report, error);
    if (!status && learns)
        status = refusal_explain(error, learn(player, &round));
    if (!status)
        fields_write(player, report);
    if (!status && learns) {
        fields_anchor(player, report);
        if (report->record)
            report->record_size = player_record(learner, &round.increment, report->record);
    }
    free(round.block);
    return status;
}

enum matlunch_status round_update(struct matlunch *learner, const struct matlunch_trial *trial,
                                  struct matlunch_report *report, struct matlunch_error *error)
{
    return play(learner, true, trial, report, error);
}

enum matlunch_status round_score(struct matlunch *learner, const struct matlunch_trial *trial,
                                 struct matlunch_report *report, struct matlunch_error *error)
{
    return play(learner, false, trial, report, error);
}

enum matlunch_status round_predict(struct matlunch *learner, struct matlunch_report *report,
                                   struct matlunch_error *error)
{
    struct player *player = player_of(learner);
    enum matlunch_status status = fields_reserve(player, report);
    if (!status && fields_need_spectrum(player, report))
        status = player->rule->engine->prepare(player, true);
    if (!status)
        fields_write(player, report);
    return refusal_explain(error, status);
}
