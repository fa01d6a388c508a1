#include "lib/blend/zeros.h"

#include "lib/blend/loss.h"

/* What a zero loses against the mean of a column's other forecasts, if there are any. */
static double cost_of_zero(const struct experts *experts, const double *x, double y,
                           double quantile)
{
    double *weights = experts->columns.spare;
    bool has_any = false;
    for (size_t i = 0; i < experts->count; i++) {
        weights[i] = fabs(x[i]) > 0;
        has_any |= weights[i] > 0;
    }
    return has_any ? loss_difference(quantile, 0, weighted_mean(weights, x, experts->count), y) : 0;
}

static bool has_zero(const struct experts *experts)
{
    for (size_t i = 0; i < experts->count; i++)
        if (experts->columns.given[i] == 0)
            return true;
    return false;
}

/* Forecasts that were set aside count against the zeros if they were right, and never for them. */
void zeros_learn(struct experts *experts, double y, double quantile)
{
    double step = 0;
    if (has_zero(experts))
        step = fmax(cost_of_zero(experts, experts->columns.given, y, quantile),
                    cost_of_zero(experts, experts->columns.admitted, y, quantile));
    for (size_t i = 0; i < experts->count; i++) {
        double x = experts->columns.given[i], *cost = &experts->list[i].zeros_cost;
        if (!isnan(x))
            *cost = x == 0 ? clamp(*cost + step, 0, TOTAL_LIMIT) : 0;
    }
}

bool zeros_are_sound(const struct experts *experts)
{
    for (size_t i = 0; i < experts->count; i++)
        if (!is_within(experts->list[i].zeros_cost, 0, TOTAL_LIMIT))
            return false;
    return true;
}
