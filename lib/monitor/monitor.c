#include "lib/monitor/monitor.h"

#include <inttypes.h>
#include <string.h>

#include "lib/monitor/learning.h"
#include "lib/monitor/state.h"
#include "lib/monitor/verdict.h"

#define DEFAULT_FALSE_ALARMS 0.01
#define FALSE_ALARM_LIMIT 0.5

enum {
    DEFAULT_BASELINE = 400,
    DEFAULT_ROWS_PER_SENSOR = 10,
    LEAST_BASELINE = 16,
    DRAWN_BASELINES = 10, /* the peaks cover at least this many */
};

/* ---- The configuration ---- */

static enum matlunch_status resolve(const struct learner_type *type, struct matlunch_config *config,
                                    struct matlunch_error *error)
{
    (void)type;
    uint64_t usual = DEFAULT_ROWS_PER_SENSOR * config->n;
    if (!config->baseline)
        config->baseline = usual > DEFAULT_BASELINE ? usual : DEFAULT_BASELINE;
    if (!config->false_alarms)
        config->false_alarms = DEFAULT_FALSE_ALARMS;
    if (config->adapt == MATLUNCH_DEFAULT)
        config->adapt = MATLUNCH_ON;

    uint64_t least = config->n > LEAST_BASELINE ? config->n : LEAST_BASELINE;
    if (config->baseline < least || config->baseline > TRIAL_LIMIT)
        return REFUSE(error, MATLUNCH_INVALID,
                      "baseline is %" PRIu64 "; with n = %zu it must be from %" PRIu64 " to 2^53",
                      config->baseline, config->n, least);
    if (config->false_alarms > FALSE_ALARM_LIMIT)
        return REFUSE(error, MATLUNCH_INVALID,
                      "false_alarms is %g; it is a share of the trials, and must be at most %g",
                      config->false_alarms, FALSE_ALARM_LIMIT);
    return MATLUNCH_OK;
}

static struct traits traits(const struct learner_type *type, const struct matlunch_config *config)
{
    (void)type, (void)config;
    return (struct traits){
        .trials = 1U << MATLUNCH_X,
        .takes_absences = true,
        .rescales_x = true,
        .default_field = MATLUNCH_STATE,
    };
}

static const char *obstacle(const struct learner_type *type, const struct matlunch_config *config,
                            enum matlunch_field field)
{
    (void)type, (void)config;
    unsigned given = 1U << MATLUNCH_STATE | 1U << MATLUNCH_SURPRISE | 1U << MATLUNCH_THRESHOLD |
                     1U << MATLUNCH_SUSPECTS | 1U << MATLUNCH_BLAME | 1U << MATLUNCH_EXPECTED;
    return given & 1U << field
               ? NULL
               : "a monitor gives state, surprise, threshold, suspects, blame and expected";
}

static double work_bound(const struct learner_type *type, const struct matlunch_config *config)
{
    (void)type;
    return baseline_work(config->n, config->baseline);
}

static size_t record_bound(const struct learner_type *type, const struct matlunch_config *config,
                           enum matlunch_trial_kind kind)
{
    (void)type, (void)kind;
    return SECTION_OVERHEAD + config->n * sizeof(double);
}

/* ---- A row ---- */

static enum matlunch_watch state_of(const struct watch *watch)
{
    if (watch_is_learning(watch))
        return MATLUNCH_LEARNING;
    return watch->progress->alarm_rows ? MATLUNCH_ALARM : MATLUNCH_NORMAL;
}

/* Takes a row in hand, and judges it if the baseline is over. NULL is a row of gaps. */
static void judge(struct monitor *monitor, const double *x)
{
    struct watch *watch = &monitor->watch;
    for (size_t i = 0; i < watch->n; i++) {
        monitor->readings[i] = !x || isnan(x[i]) ? NAN : clip(x[i], INPUT_LIMIT);
        watch->verdict.values[i] = counter_value(&watch->counters[i], monitor->readings[i]);
    }
    if (!watch_is_learning(watch))
        watch_judge(watch);
}

static struct matlunch_episode episode_at(const struct watch *watch, uint64_t t)
{
    struct matlunch_episode episode = {.start = t, .peak = watch->verdict.surprise};
    episode.suspect_count = watch_suspects(watch, episode.suspects);
    return episode;
}

/* Learns the row in hand, as trial t + 1. */
static void learn(struct matlunch *learner)
{
    struct monitor *monitor = learner->state;
    struct watch *watch = &monitor->watch;
    uint64_t t = learner->ledger.t + 1;
    if (watch_is_learning(watch)) {
        if (!baseline_add(watch, &monitor->block, monitor->readings))
            monitor_forget(learner);
        *monitor->latest = (struct matlunch_surprise){t, 0, watch->progress->threshold};
        return;
    }

    *monitor->latest =
        (struct matlunch_surprise){t, watch->verdict.surprise, watch->progress->threshold};
    peaks_note(monitor->peaks, *monitor->latest, DRAWN_BASELINES * watch->baseline);
    if (watch->verdict.is_alarm) {
        struct matlunch_episode episode = episode_at(watch, t);
        episodes_extend(monitor->episodes, &episode);
    } else {
        episodes_close(monitor->episodes, t - 1);
    }
    for (size_t i = 0; i < watch->n; i++)
        counter_advance(&watch->counters[i], monitor->readings[i]);
    watch_follow(watch);
}

/* ---- Reports ---- */

static void put(struct matlunch_report *report, enum matlunch_field field, size_t i, double value)
{
    if (report->fields[field])
        report->fields[field][i] = value;
}

static void report_state(struct matlunch_report *report, enum matlunch_watch state, double surprise,
                         double threshold, const struct matlunch_episode *alarm)
{
    put(report, MATLUNCH_STATE, 0, state);
    put(report, MATLUNCH_SURPRISE, 0, state == MATLUNCH_LEARNING ? NAN : surprise);
    put(report, MATLUNCH_THRESHOLD, 0, state == MATLUNCH_LEARNING ? NAN : threshold);
    for (size_t i = 0; i < SUSPECT_LIMIT; i++)
        put(report, MATLUNCH_SUSPECTS, i,
            alarm && i < alarm->suspect_count ? (double)alarm->suspects[i] : NAN);
}

static void report_sensors(struct matlunch_report *report, const struct watch *watch)
{
    bool is_learning = watch_is_learning(watch);
    for (size_t i = 0; i < watch->n; i++) {
        double value = watch->sensors[i].level + watch->residuals.expected[i];
        put(report, MATLUNCH_BLAME, i, is_learning ? NAN : watch->verdict.blame[i]);
        put(report, MATLUNCH_EXPECTED, i,
            is_learning ? NAN : counter_reading(&watch->counters[i], value));
    }
}

static enum matlunch_status score(struct matlunch *learner, const struct matlunch_trial *trial,
                                  struct matlunch_report *report, struct matlunch_error *error)
{
    (void)error;
    struct monitor *monitor = learner->state;
    const struct watch *watch = &monitor->watch;
    judge(monitor, trial->values);
    report_sensors(report, watch);
    if (watch_is_learning(watch)) {
        report->loss = 0;
        report_state(report, MATLUNCH_LEARNING, NAN, NAN, NULL);
    } else {
        struct matlunch_episode alarm = episode_at(watch, learner->ledger.t + 1);
        report->loss = watch->residuals.loss;
        report_state(report, watch->verdict.is_alarm ? MATLUNCH_ALARM : MATLUNCH_NORMAL,
                     watch->verdict.surprise, watch->progress->threshold, &alarm);
    }
    return MATLUNCH_OK;
}

/* The state of the last trial, the suspects of the episode, and what the next row should read. */
static enum matlunch_status predict(struct matlunch *learner, struct matlunch_report *report,
                                    struct matlunch_error *error)
{
    (void)error;
    struct monitor *monitor = learner->state;
    if (report->fields[MATLUNCH_EXPECTED]) {
        judge(monitor, NULL);
        report_sensors(report, &monitor->watch);
    }
    report_state(report, state_of(&monitor->watch), monitor->latest->surprise,
                 monitor->latest->threshold, episodes_current(monitor->episodes));
    return MATLUNCH_OK;
}

static enum matlunch_status update(struct matlunch *learner, const struct matlunch_trial *trial,
                                   struct matlunch_report *report, struct matlunch_error *error)
{
    struct monitor *monitor = learner->state;
    struct ledger *ledger = &learner->ledger;
    score(learner, trial, report, error);
    learn(learner);
    ledger->mass = (double)++ledger->t;
    running_add(&ledger->total_loss, 1, report->loss);
    if (report->record) {
        struct writer writer = record_begin(learner, report->record);
        writer_put(&writer, "readings", monitor->readings, monitor->watch.n * sizeof(double));
        report->record_size = writer.size;
    }
    return MATLUNCH_OK;
}

/* A record holds the row, which is learned again. */
static enum matlunch_status replay(struct matlunch *learner, struct sections *record,
                                   const struct ledger *next, struct matlunch_error *error)
{
    struct monitor *monitor = learner->state;
    const struct section *row = sections_take(record, "readings");
    if (next->t != learner->ledger.t + 1 || !row || row->size != monitor->watch.n * sizeof(double))
        return refuse_record(learner, error);
    enum matlunch_status status = sections_refuse_unknown(record, error);
    if (status)
        return status;
    memcpy(monitor->readings, row->bytes, row->size);
    for (size_t i = 0; i < monitor->watch.n; i++)
        if (fabs(monitor->readings[i]) > INPUT_LIMIT)
            return refuse_record(learner, error);
    judge(monitor, monitor->readings);
    learn(learner);
    return MATLUNCH_OK;
}

static enum matlunch_status open_monitor(struct matlunch *learner, struct sections *saved,
                                         struct matlunch_error *error)
{
    if (!saved)
        learner->ledger.best_loss = learner->ledger.bound = NAN;
    return monitor_open(learner, saved, error);
}

static const struct family family = {
    .least_n = 1,
    .resolve = resolve,
    .traits = traits,
    .obstacle = obstacle,
    .memory_bound = monitor_memory_bound,
    .work_bound = work_bound,
    .state_bound = monitor_state_bound,
    .record_bound = record_bound,
    .open = open_monitor,
    .close = monitor_close,
    .save = monitor_save,
    .replay = replay,
    .update = update,
    .score = score,
    .predict = predict,
};

const struct learner_type monitor_type = {
    .name = "monitor",
    .family = &family,
    .spaces = REAL_SPACE,
    .settings = SETTINGS("baseline", "false_alarms", "adapt"),
};

/* ---- The calls that only a monitor has ---- */

static struct monitor *monitor_of(const struct matlunch *learner)
{
    return learner->type == &monitor_type ? learner->state : NULL;
}

const char *matlunch_state_of(const struct matlunch *learner)
{
    const struct monitor *monitor = monitor_of(learner);
    return monitor ? matlunch_field_info(MATLUNCH_STATE)->word(state_of(&monitor->watch)) : NULL;
}

size_t matlunch_episodes(const struct matlunch *learner, struct matlunch_episode *episodes)
{
    const struct monitor *monitor = monitor_of(learner);
    if (!monitor)
        return 0;
    memcpy(episodes, monitor->episodes->list, monitor->episodes->count * sizeof *episodes);
    return monitor->episodes->count;
}

size_t matlunch_surprises(const struct matlunch *learner, struct matlunch_surprise *points)
{
    const struct monitor *monitor = monitor_of(learner);
    if (!monitor)
        return 0;
    memcpy(points, monitor->peaks->list, monitor->peaks->count * sizeof *points);
    return monitor->peaks->count;
}

enum matlunch_status matlunch_rebaseline(struct matlunch *learner, struct matlunch_error *error)
{
    struct monitor *monitor = monitor_of(learner);
    if (!monitor)
        return REFUSE(error, MATLUNCH_INVALID, "%s has no baseline; rebaseline is for monitor",
                      learner->config.learner);
    episodes_close(monitor->episodes, learner->ledger.t);
    monitor_forget(learner);
    return MATLUNCH_OK;
}
