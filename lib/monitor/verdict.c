#include "lib/monitor/verdict.h"

/* In an alarm the heaviest weight counts this many times more, so the alarm does not flicker. */
#define HYSTERESIS 3.0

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

/* Gives the surprise that a stuck sensor is worth, or 0. */
static double stuck_surprise(const struct watch *watch, size_t i)
{
    double stuckness = sensor_stuckness(&watch->sensors[i], watch->verdict.values[i]);
    return stuckness > 1 ? watch->progress->threshold * (1 + log(stuckness)) : 0;
}

static struct evidence next_evidence(const struct watch *watch, size_t i)
{
    const struct residuals *residuals = &watch->residuals;
    const struct sensor *sensor = &watch->sensors[i];
    if (isnan(residuals->alone[i]))
        return residuals->judged && sensor_is_absent(sensor) ? (struct evidence){0}
                                                             : watch->evidence[i];
    double tolerance =
        watch->adapts ? marginal_tolerance(&watch->model.marginals[i], sensor->level) : 1;
    return evidence_after(watch->evidence[i], residuals->alone[i], residuals->left_out[i],
                          tolerance);
}

/* The surprise is the fourth root of the sum of the squared weights. So one sensor stands out among
 * hundreds, as under a maximum, and yet several add up. */
void watch_judge(struct watch *watch)
{
    struct verdict *verdict = &watch->verdict;
    for (size_t i = 0; i < watch->n; i++)
        verdict->changes[i] = change_to_judge(watch, i);
    residuals_find(&watch->residuals, &watch->model, watch->sensors, verdict->changes);

    double squares = 0, heaviest = 0, most_stuck = 0;
    for (size_t i = 0; i < watch->n; i++) {
        verdict->evidence[i] = next_evidence(watch, i);
        double weight = evidence_weight(verdict->evidence[i], &watch->habits[i]);
        double stuck = watch_has(watch, i) ? stuck_surprise(watch, i) : 0;
        verdict->blame[i] = evidence_blame(verdict->evidence[i], weight) + stuck;
        squares += weight * weight;
        heaviest = fmax(heaviest, weight);
        most_stuck = fmax(most_stuck, stuck);
    }
    verdict->plain_surprise = sqrt(sqrt(squares));
    if (watch->progress->alarm_rows)
        squares += HYSTERESIS * heaviest * heaviest;
    verdict->surprise = fmax(sqrt(sqrt(squares)), most_stuck);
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
