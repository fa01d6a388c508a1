/* Made-up sensors for the monitor's tests, and the dirt that real ones come with. */
#ifndef SUPPORT_TELEMETRY_H
#define SUPPORT_TELEMETRY_H

#include "tests/unit/support/draw.h"

enum {
    N = 5,
    BASELINE = 400,
    FAULT = 1500, /* the first row with a bias */
    ROWS = FAULT + 100,
    BIASED = 1,
    SPARE = N - 1,
};

struct reading {
    double state, surprise, threshold, suspects[3], loss;
};

enum dirt {
    NO_DIRT,
    GARBAGE_AT_THE_START,
    GARBAGE_CELLS,
    LONG_ERROR_CODE,
    ROWS_OF_ZEROS,
    GARBAGE_LATER,
    GAPS,
    GAPS_LATER,
    OUTAGE,
    CONSTANT,
    ZERO,
    DUPLICATE,
    DEAD,
    LATE_WITH_GARBAGE,
    DYING,
    AWAY,
    SLOW,
    CLOCK_WITH_GAPS,
    COUNTER_WITH_RESETS,
    RARE_EVENTS,
    BURSTS,
    GARBAGE_THROUGHOUT,
    COARSE,
    ON_AND_OFF,
    DIRT_COUNT,
};

/* One update. */
struct reading telemetry_step(struct matlunch *monitor, const double *x);

/* Four sensors that follow one speed, each with a twentieth of its noise, and one on its own. */
void telemetry_draw(struct draw *draw, double *x);

void telemetry_fill(double *x, double value);

/* Spoils row t, counted from 0. */
void telemetry_soil(enum dirt dirt, size_t t, struct draw *draw, double *x);

void telemetry_feed(struct matlunch *monitor, struct draw *draw, size_t rows);

/* Feeds rows with one sensor held. Gives the number in alarm, which must all name it first. */
size_t telemetry_hold(struct matlunch *monitor, struct draw *draw, size_t rows, size_t sensor,
                      double value);

#endif
