#include "lib/monitor/calibration.h"

#include "lib/monitor/range.h"

/* A false alarm lasts at most FALSE_ROWS, and reaches at most FALSE_HEIGHT times the threshold. Its
 * surprises count as at most CAP times the threshold. */
#define FALSE_ROWS 20
#define FALSE_HEIGHT 2.0
#define CAP 1.25

void calibration_add(struct calibration *calibration, double surprise, double threshold,
                     uint64_t alarm_rows)
{
    if (alarm_rows > FALSE_ROWS || surprise > FALSE_HEIGHT * threshold)
        calibration->is_fault = true;
    histogram_add(&calibration->excursion, fmin(surprise, CAP * threshold));
    if (!alarm_rows && surprise <= calibration->median)
        calibration_end_excursion(calibration);
}

void calibration_end_excursion(struct calibration *calibration)
{
    if (!calibration->is_fault)
        histogram_merge(&calibration->healthy, &calibration->excursion);
    calibration->excursion = (struct histogram){0};
    calibration->is_fault = false;
}

bool calibration_is_sound(const struct calibration *calibration)
{
    return histogram_is_sound(&calibration->healthy) &&
           histogram_is_sound(&calibration->excursion) && isfinite(calibration->median) &&
           calibration->is_fault <= 1;
}
