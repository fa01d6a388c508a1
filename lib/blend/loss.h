/* The arithmetic of forecasts. The loss is the squared error or, with a quantile above 0, the
 * pinball loss. */
#ifndef BLEND_LOSS_H
#define BLEND_LOSS_H

#include "lib/base/ledger.h"

#include <math.h>
#include <stddef.h>

/* `error` is the forecast less the outcome. */
static inline double blend_loss(double quantile, double error)
{
    if (quantile == 0)
        return error * error;
    return error >= 0 ? (1 - quantile) * error : -quantile * error;
}

/* loss(f - y) - loss(x - y). Where y is far from both, subtracting the losses would give noise. */
static inline double loss_difference(double quantile, double f, double x, double y)
{
    if (quantile == 0)
        return (f - x) * ((f - y) + (x - y));
    if ((f > y) == (x > y))
        return ((f > y) - quantile) * (f - x);
    return blend_loss(quantile, f - y) - blend_loss(quantile, x - y);
}

static inline double clamp(double value, double least, double most)
{
    return value < least ? least : value > most ? most : value;
}

/* The loss of an error that is measured in this unit. It cannot overflow. */
static inline double loss_in_units(double quantile, double error, double unit)
{
    return blend_loss(quantile, clamp(error / unit, -INPUT_LIMIT, INPUT_LIMIT));
}

/* Scales the weights to sum to 1, and returns the mean of the values that have weight. Round-off
 * never takes it outside their range. */
static inline double weighted_mean(double *weights, const double *values, size_t count)
{
    double total = 0, mean = 0, least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    for (size_t i = 0; i < count; i++) {
        if (weights[i] > 0) {
            weights[i] /= total;
            mean += weights[i] * values[i];
            least = values[i] < least ? values[i] : least;
            most = values[i] > most ? values[i] : most;
        }
    }
    return clamp(mean, least, most);
}

#endif
