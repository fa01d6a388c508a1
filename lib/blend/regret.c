#include "lib/blend/regret.h"

#include "lib/blend/envelope.h"
#include "lib/blend/loss.h"

#include <float.h>

/* A is this many root sums of squares of the steps, so chance alone seldom exceeds it. */
#define ALLOWANCE_WIDTH 4

/* How far round-off may lift a regret that was read back over its bound, relative to the bound. */
#define ROUND_OFF 1e-6

static double excess_of(const struct expert *expert, double allowance)
{
    return expert->regret > allowance ? expert->regret - allowance : 0;
}

bool regret_overrule(const struct regret *regret, const struct experts *experts, double *forecast)
{
    const struct columns *columns = &experts->columns;
    bool has_excess = false;
    for (size_t i = 0; i < experts->count; i++) {
        columns->spare[i] =
            isnan(columns->admitted[i]) ? 0 : excess_of(&experts->list[i], regret->allowance);
        has_excess |= columns->spare[i] > 0;
    }
    if (has_excess) {
        *forecast = weighted_mean(columns->spare, columns->admitted, experts->count);
        for (size_t i = 0; i < experts->count; i++)
            columns->weights[i] = columns->spare[i];
    }
    return has_excess;
}

/* S gains 2 max(0, sum of u r) + the sum of r^2, over the experts that have an excess u before the
 * trial or one after it. The first term is 0 but for round-off, unless the outcome came late. */
static void raise_excess_bound(struct regret *regret, const struct experts *experts,
                               const double *steps, double next_allowance)
{
    double squares = 0, cross = 0; /* as a root, and in units of `unit` */
    double unit = fmax(regret->excess_bound, DBL_MIN);
    for (size_t i = 0; i < experts->count; i++) {
        const struct expert *expert = &experts->list[i];
        double excess = excess_of(expert, regret->allowance);
        if (excess > 0 || expert->regret + steps[i] > next_allowance) {
            squares = hypot(squares, steps[i]);
            cross += excess / unit * steps[i];
        }
    }
    double gained = hypot(squares, sqrt(2 * fmax(cross, 0)) * sqrt(unit));
    regret->excess_bound = hypot(regret->excess_bound, gained);
}

void regret_charge(struct regret *regret, struct experts *experts, const struct charge *charge)
{
    const double *x = experts->columns.admitted;
    double f = charge->forecast, y = charge->y, quantile = charge->quantile;
    double *steps = experts->columns.spare, largest = 0;
    for (size_t i = 0; i < experts->count; i++) {
        steps[i] = isnan(x[i]) ? 0 : loss_difference(quantile, f, x[i], y);
        largest = steps[i] > largest ? steps[i] : largest;
    }

    /* While the rules are overruled A grows at its fastest, so that they soon get another turn. */
    regret->largest_step = fmax(regret->largest_step, largest);
    double growth = charge->was_overruled ? regret->largest_step : largest;
    double allowance =
        hypot(regret->allowance, ALLOWANCE_WIDTH * sqrt(1 + (double)charge->delay) * growth);
    raise_excess_bound(regret, experts, steps, allowance);
    regret->allowance = allowance;

    for (size_t i = 0; i < experts->count; i++) {
        if (isnan(x[i]))
            continue;
        struct expert *expert = &experts->list[i];
        expert->trials++;
        expert->regret += steps[i];
        running_add(&expert->loss, 1, blend_loss(quantile, x[i] - y));
        running_add(&expert->blend_loss, 1, blend_loss(quantile, f - y));
    }
}

double regret_largest(const struct experts *experts)
{
    double largest = experts->retired_regret;
    for (size_t i = 0; i < experts->count; i++)
        if (experts->list[i].trials && !(largest >= experts->list[i].regret))
            largest = experts->list[i].regret;
    return isnan(largest) ? 0 : largest;
}

bool loss_total_is_sound(struct running total)
{
    return is_within(total.value, 0, TOTAL_LIMIT) &&
           fabs(total.residue) <= DBL_EPSILON * total.value;
}

bool regret_is_sound(const struct regret *regret, const struct experts *experts, uint64_t t)
{
    double excesses = 0, slack = ROUND_OFF * regret_bound(regret) + DBL_MIN;
    for (size_t i = 0; i < experts->count; i++) {
        const struct expert *expert = &experts->list[i];
        if (expert->trials > t || !is_within(expert->regret, -TOTAL_LIMIT, TOTAL_LIMIT) ||
            !loss_total_is_sound(expert->loss) || !loss_total_is_sound(expert->blend_loss))
            return false;
        excesses = hypot(excesses, excess_of(expert, regret->allowance));
    }
    return is_within(regret->allowance, 0, TOTAL_LIMIT) &&
           is_within(regret->excess_bound, 0, TOTAL_LIMIT) &&
           is_within(regret->largest_step, 0, STEP_LIMIT) &&
           excesses <= (1 + ROUND_OFF) * regret->excess_bound &&
           (isnan(experts->retired_regret) ||
            is_within(experts->retired_regret, -TOTAL_LIMIT, regret_bound(regret) + slack));
}
