#include "tests/unit/support/telemetry.h"

#include "tests/unit/support/check.h"
#include "tests/unit/support/play.h"

#include <float.h>
#include <math.h>

struct reading telemetry_step(struct matlunch *monitor, const double *x)
{
    struct reading reading;
    struct matlunch_report report = {
        .fields = {[MATLUNCH_STATE] = &reading.state,
                   [MATLUNCH_SURPRISE] = &reading.surprise,
                   [MATLUNCH_THRESHOLD] = &reading.threshold,
                   [MATLUNCH_SUSPECTS] = reading.suspects},
    };
    struct matlunch_trial trial = play_trial(monitor, MATLUNCH_X, x);
    assert_int_equal(matlunch_update(monitor, &trial, &report, NULL), MATLUNCH_OK);
    reading.loss = report.loss;
    return reading;
}

void telemetry_draw(struct draw *draw, double *x)
{
    double speed = draw_normal(draw);
    for (size_t i = 0; i < SPARE; i++)
        x[i] = 100 + speed + 0.05 * draw_normal(draw);
    x[SPARE] = 50 + draw_normal(draw);
}

void telemetry_fill(double *x, double value)
{
    for (size_t i = 0; i < N; i++)
        x[i] = value;
}

void telemetry_feed(struct matlunch *monitor, struct draw *draw, size_t rows)
{
    for (size_t t = 0; t < rows; t++) {
        double x[N];
        telemetry_draw(draw, x);
        telemetry_step(monitor, x);
    }
}

void telemetry_soil(enum dirt dirt, size_t t, struct draw *draw, double *x)
{
    switch (dirt) {
    case GARBAGE_AT_THE_START:
        if (t < 5 || t == BASELINE - 1)
            telemetry_fill(x, t % 2 ? DBL_MAX : -1e9);
        break;
    case GARBAGE_CELLS:
        if (t < BASELINE && t % 9 == 0)
            x[draw_below(draw, N)] = t % 2 ? -9999 : 0;
        break;
    case LONG_ERROR_CODE:
        if (t >= 100 && t < 220)
            x[BIASED] = 65535;
        break;
    case ROWS_OF_ZEROS:
        if (t < BASELINE && t % 100 == 3)
            telemetry_fill(x, 0);
        break;
    case GARBAGE_LATER:
        if (t == BASELINE || t == 900)
            x[BIASED] = t % 200 ? 3e38 : -DBL_MAX;
        break;
    case GAPS:
    case GAPS_LATER:
        for (size_t i = 0; i < N; i++)
            if ((dirt == GAPS || t >= BASELINE) && draw_uniform(draw) < 0.3)
                x[i] = NAN;
        break;
    case OUTAGE:
        if (t >= 500 && t < 1400)
            telemetry_fill(x, NAN);
        break;
    case CONSTANT:
    case ZERO:
        x[SPARE] = dirt == ZERO ? 0 : 7.1;
        break;
    case DUPLICATE:
        x[SPARE] = x[0];
        break;
    case DEAD:
        x[0] = NAN;
        break;
    case LATE_WITH_GARBAGE:
        x[BIASED] = t < 450 ? NAN : t == 450 || t == 480 ? 1e30 : x[BIASED];
        break;
    case DYING:
        x[0] = t >= 600 ? NAN : x[0];
        break;
    case AWAY:
        x[BIASED] = t >= 600 && t < 1300 ? NAN : x[BIASED];
        break;
    case SLOW:
        x[0] = t % 10 ? NAN : x[0];
        break;
    case CLOCK_WITH_GAPS:
        x[SPARE] = t > BASELINE && t % 7 == 0 ? NAN : 1.7e9 + 0.1 * (double)t;
        break;
    case COUNTER_WITH_RESETS:
        x[SPARE] += 100 * (double)(t % 310);
        break;
    case RARE_EVENTS:
        x[SPARE] = draw_uniform(draw) < 0.01;
        break;
    case BURSTS:
        x[SPARE] += t % 60 < 2 ? 20 + 40 * draw_uniform(draw) : 0;
        break;
    case GARBAGE_THROUGHOUT:
        x[BIASED] = draw_uniform(draw) < 0.03 ? 65535 : x[BIASED];
        break;
    case COARSE:
        x[SPARE] = round(x[SPARE] / 4);
        break;
    case ON_AND_OFF:
        x[SPARE] = t % 150 < 50 ? 0 : x[SPARE];
        break;
    case NO_DIRT:
    case DIRT_COUNT:
        break;
    }
}

size_t telemetry_hold(struct matlunch *monitor, struct draw *draw, size_t rows, size_t sensor,
                      double value)
{
    size_t alarms = 0;
    for (size_t t = 0; t < rows; t++) {
        double x[N];
        telemetry_draw(draw, x);
        x[sensor] = value;
        struct reading reading = telemetry_step(monitor, x);
        if (reading.state == MATLUNCH_ALARM)
            assert_close(reading.suspects[0], (double)sensor, 0);
        alarms += reading.state == MATLUNCH_ALARM;
    }
    return alarms;
}
