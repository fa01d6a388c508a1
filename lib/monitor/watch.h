/* A monitor's arithmetic: the parts that it is made of. verdict.h judges a row with them, and
 * learning.h and baseline.h learn it. */
#ifndef MONITOR_WATCH_H
#define MONITOR_WATCH_H

#include "lib/matlunch.h"
#include "lib/monitor/calibration.h"
#include "lib/monitor/counter.h"
#include "lib/monitor/evidence.h"
#include "lib/monitor/residuals.h"

enum {
    SUSPECT_LIMIT = 3
};

/* Saved byte for byte. All zeros at the start of a baseline. */
struct progress {
    uint64_t rows;       /* since then */
    uint64_t since_fit;  /* rows */
    uint64_t learned;    /* rows added to the scatter since the last renewal */
    uint64_t alarm_rows; /* in a row, up to the last */
    double threshold;
};

/* What a row is found to be, before anything is learned from it. */
struct verdict {
    double *values, *changes;  /* n each: see counter.h and sensor.h */
    struct evidence *evidence; /* n: with this row */
    double *blame;             /* n */
    double plain_surprise;     /* of the evidence alone */
    double surprise;
    bool is_alarm;
};

struct watch {
    size_t n;
    uint64_t baseline;
    double false_alarms;
    bool adapts;

    struct progress *progress;
    struct counter *counters;  /* n */
    struct sensor *sensors;    /* n */
    struct evidence *evidence; /* n */
    struct habit *habits;      /* n */
    struct calibration *calibration;
    struct scatter scatter;
    struct model model;

    /* Of the row in hand. They and the scratch are not saved. */
    struct residuals residuals;
    struct verdict verdict;
    double *fit_scratch;
};

static inline bool watch_is_learning(const struct watch *watch)
{
    return watch->progress->rows < watch->baseline;
}

/* Whether sensor i is in the model. */
static inline bool watch_has(const struct watch *watch, size_t i)
{
    return watch->model.marginals[i].is_watched;
}

#endif
