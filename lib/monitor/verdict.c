#include "lib/monitor/verdict.h"

/* In an alarm the heaviest weight counts this many times more, so the alarm does not flicker. */
#define HYSTERESIS 3.0

#define KNOWN_RANGE 3.0 /* in spreads of a sensor's level, on each side of its mean */

#define SUSPECT_SHARE 0.4 /* of the highest blame */

/* There is no threshold until the baseline's last row is learned, and those rows are screened. */
static double change_to_judge(const struct watch *watch, size_t i)
{
    const struct sensor *sensor = &watch->sensors[i];
    double value = watch->verdict.values[i];
    if (watch->progress->threshold > 0 && sensor_is_glitch(sensor, value))
        return NAN;
    return sensor_change(sensor, value);
}

/* Above 1 if the sensor has jumped out of its known range. Its residuals need not show that, since
 * the level goes along with a jump, and a sensor that drifts is forecast from its level. */
static double displacement(const struct watch *watch, size_t i)
{
    const struct sensor *sensor = &watch->sensors[i];
    const struct marginal *marginal = &watch->model.marginals[i];
    if (sensor->jump == 0 || !watch_has(watch, i) || sensor_is_absent(sensor))
        return 0;
    double distance = sensor_jump_sign(sensor) * (sensor->level - marginal->mean_level);
    return distance / (KNOWN_RANGE * marginal->spread);
}

/* The surprise that a sensor is worth by itself: if it is stuck or displaced or, with too few
 * values to be in the model, if it is wild. Otherwise 0. */
static double lone_surprise(const struct watch *watch, size_t i)
{
    const struct sensor *sensor = &watch->sensors[i];
    double value = watch->verdict.values[i];
    double ratio = watch_has(watch, i)
                       ? fmax(sensor_stuckness(sensor, value), displacement(watch, i))
                       : sensor_wildness(sensor, value);
    return ratio > 1 ? watch->progress->threshold * (1 + log(ratio)) : 0;
}

/* If a slow sensor drifts, the errors of its forecasts add up through each gap. */
static double tolerance(const struct watch *watch, size_t i)
{
    const struct sensor *sensor = &watch->sensors[i];
    const struct marginal *marginal = &watch->model.marginals[i];
    double slowness = sensor_slowness(sensor);
    double for_range = watch->adapts ? marginal_tolerance(marginal, sensor->level) : 1;
    return slowness > 0 ? for_range * sqrt(1 + marginal_drift(marginal) * slowness) : for_range;
}

static struct evidence next_evidence(const struct watch *watch, size_t i)
{
    const struct residuals *residuals = &watch->residuals;
    if (isnan(residuals->alone[i]))
        return sensor_is_absent(&watch->sensors[i]) ? (struct evidence){0} : watch->evidence[i];
    return evidence_after(watch->evidence[i], residuals->alone[i], residuals->left_out[i],
                          tolerance(watch, i));
}

/* The surprise is the fourth root of the sum of the squared weights. So one sensor stands out among
 * hundreds, as under a maximum, and yet several add up. */
void watch_judge(struct watch *watch)
{
    struct verdict *verdict = &watch->verdict;
    for (size_t i = 0; i < watch->n; i++)
        verdict->changes[i] = change_to_judge(watch, i);
    residuals_find(&watch->residuals, &watch->model, watch->sensors, verdict->changes);

    double squares = 0, heaviest = 0, most_lone = 0, most_blame = 0;
    for (size_t i = 0; i < watch->n; i++) {
        verdict->evidence[i] = next_evidence(watch, i);
        double weight = evidence_weight(verdict->evidence[i], &watch->habits[i]);
        double lone = lone_surprise(watch, i);
        verdict->blame[i] = evidence_blame(verdict->evidence[i], weight) + lone;
        squares += weight * weight;
        heaviest = fmax(heaviest, weight);
        most_lone = fmax(most_lone, lone);
        most_blame = fmax(most_blame, verdict->blame[i]);
    }
    /* A displaced level spoils the others' forecasts in every row, even during its gaps. */
    for (size_t i = 0; i < watch->n; i++)
        verdict->blame[i] += displacement(watch, i) > 1 ? most_blame : 0;
    verdict->plain_surprise = sqrt(sqrt(squares));
    if (watch->progress->alarm_rows)
        squares += HYSTERESIS * heaviest * heaviest;
    verdict->surprise = fmax(sqrt(sqrt(squares)), most_lone);
    verdict->is_alarm = verdict->surprise > watch->progress->threshold;
}

size_t watch_suspects(const struct watch *watch, size_t *suspects)
{
    const double *blame = watch->verdict.blame;
    size_t count = 0;
    for (size_t i = 0; watch->verdict.is_alarm && i < watch->n; i++) {
        size_t place = count;
        for (; place > 0 && blame[i] > blame[suspects[place - 1]]; place--)
            if (place < SUSPECT_LIMIT)
                suspects[place] = suspects[place - 1];
        if (place < SUSPECT_LIMIT)
            suspects[place] = i;
        count += count < SUSPECT_LIMIT;
    }
    while (count > 1 && blame[suspects[count - 1]] < SUSPECT_SHARE * blame[suspects[0]])
        count--;
    return count;
}
