/* update, score and predict. */
#include "daemon/ops/monitor.h"
#include "protocol/snapshot.h"

#include <stdlib.h>

/* ---- What a trial costs ---- */

/* For a block of this many rows, or a plain trial if that is 0. */
static bool plan_rows(struct serving *serving, size_t rows)
{
    const struct sent_trial *sent = &serving->request->trial;
    const struct matlunch_config *config = &serving->cost.outline.config;
    struct matlunch_cost extra = {.record = matlunch_record_bound(config, sent->trial.kind)};
    size_t numbers =
        sent->form == TRIAL_F32 ? serving->request->attachment.size / sizeof(float) : config->n;
    if (rows) {
        extra = matlunch_block_cost(config, rows);
        numbers = rows * config->n;
    }
    serving->cost.scratch = extra.memory + trial_scratch(sent, numbers);
    serving->cost.record = serving->effect ? extra.record : 0;
    serving->cost.work = extra.work;
    unsigned want = want_or(serving, serving->effect ? serving->model->want : 0);
    return fields_plan_block(&serving->fields, config, rows, want | serving->model->standing,
                             serving->request->binary, &serving->fault);
}

/* A block may take half of the memory that its session leaves, so that the next can arrive. Its
 * record counts for at most a snapshot, which is stored in place of a larger one. */
static bool block_fits(const struct serving *serving, size_t rows)
{
    const struct request *request = serving->request;
    size_t text = REPLY_TEXT_BOUND + fields_text_bound(&serving->fields);
    size_t sent = request->attachment.size + trial_memory(&request->trial);
    size_t record = serving->cost.record, snapshot = snapshot_bound(&serving->cost.outline);
    size_t memory = sent / request->trial.trial.rows * rows + serving->cost.scratch +
                    (record < snapshot ? record : snapshot) +
                    serving->fields.doubles * sizeof(double) + (1 + SCRATCH_PER_TEXT_BYTE) * text;
    return text <= MAX_LINE && memory <= serving->subject->room / 2;
}

/* Finds by bisection how many rows would fit. If not even one would, the block is left to be
 * refused as a plain trial is. */
static bool plan_block(struct serving *serving, size_t rows)
{
    if (!plan_rows(serving, rows))
        return false;
    if (block_fits(serving, rows))
        return true;
    bool is_long = REPLY_TEXT_BOUND + fields_text_bound(&serving->fields) > MAX_LINE;
    size_t fitting = 0;
    for (size_t too_many = rows; too_many - fitting > 1;) {
        size_t middle = fitting + (too_many - fitting) / 2;
        if (plan_rows(serving, middle) && block_fits(serving, middle))
            fitting = middle;
        else
            too_many = middle;
    }
    if (fitting == 0)
        return plan_rows(serving, rows);
    refuse(&serving->fault, FAULT_TOO_LARGE, "a block of %zu rows %s", rows,
           is_long ? "could make a reply past 32 MiB as text, unless \"binary\" is true"
                   : "needs more memory than --max-memory leaves for it");
    return refuse_block(&serving->fault, fitting);
}

static bool plan_trial(struct serving *serving)
{
    const struct request *request = serving->request;
    const struct matlunch_config *config = &serving->cost.outline.config;
    size_t rows = request->trial.trial.rows;
    if (rows == 0)
        return plan_rows(serving, 0);
    if (!matlunch_takes_blocks(config))
        return refuse(&serving->fault, FAULT_BAD_REQUEST,
                      "session %s (%s) takes no blocks; leave out rows, and send each row alone",
                      request->session, config->learner);
    return trial_fits(&request->trial, &request->attachment, serving->model, request->session,
                      &serving->fault) &&
           plan_block(serving, rows);
}

/* ---- The ops ---- */

static bool serve_trial(struct serving *serving)
{
    const struct request *request = serving->request;
    bool was_in_alarm = is_in_alarm(serving->model);
    struct matlunch_trial trial;
    double *converted = NULL;
    bool ok =
        trial_bind(&request->trial, &request->attachment, serving->model, request->session, &trial,
                   &converted, &serving->fault) &&
        succeeded(serving, (serving->effect ? matlunch_update : matlunch_score)(
                               serving->model->learner, &trial, &serving->report, &serving->error));
    free(converted);
    if (!ok)
        return false;
    note_episode(serving, was_in_alarm);
    put_report(serving);
    return true;
}

const struct op_row UPDATE_OP = {
    .syntax = {"update", MEMBER_SESSION | MEMBER_TRIAL,
               MEMBER_ROWS | MEMBER_Y | MEMBER_T | MEMBER_WANT | MEMBER_CURSOR | MEMBER_UPDATE},
    .effect = EFFECT_RECORDED,
    .plan = plan_trial,
    .serve = serve_trial,
};

const struct op_row SCORE_OP = {
    .syntax = {"score", MEMBER_SESSION | MEMBER_TRIAL, MEMBER_ROWS | MEMBER_Y | MEMBER_WANT},
    .plan = plan_trial,
    .serve = serve_trial,
};

static bool plan_predict(struct serving *serving)
{
    return plan_prediction(serving, want_or(serving, serving->model->want & ~fields_of_trial()));
}

static bool serve_predict(struct serving *serving)
{
    if (!succeeded(serving,
                   matlunch_predict(serving->model->learner, &serving->report, &serving->error)))
        return false;
    put_report(serving);
    return true;
}

const struct op_row PREDICT_OP = {
    .syntax = {"predict", MEMBER_SESSION, MEMBER_WANT},
    .plan = plan_predict,
    .serve = serve_predict,
};
