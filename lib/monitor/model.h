/* The Gaussian of the sensors' changes y, given their levels e:
 *
 *     r = (y - mean y) / noise - gain (e - mean e) / spread  ~  N(0, precision^-1),
 *
 * in which each r has variance 1. A sensor that is not watched has no ties to the others. */
#ifndef MONITOR_MODEL_H
#define MONITOR_MODEL_H

#include <stdint.h>

#include "lib/monitor/scatter.h"
#include "lib/monitor/sensor.h"

/* Saved byte for byte. All zeros is a sensor that is not watched. */
struct marginal {
    uint64_t is_watched;
    double mean_change;
    double mean_level;
    double noise;    /* the standard deviation of y given e */
    double spread;   /* that of e */
    double widening; /* by how much new residuals will exceed those of the fit */
};

struct model {
    size_t n;
    struct marginal *marginals; /* n */
    double *gain;               /* n x n */
    double *precision;          /* n x n */
    double *log_det;            /* one number: of the precision */
};

static inline size_t model_scratch(size_t n)
{
    return 3 * n * n + 2 * n;
}

/* Fits it to the sensors whose `is_watched` is set, in O(n^3). It cannot fail: if the scatter is
 * not definite, the sensors are taken to be independent. */
void model_fit(struct model *model, const struct scatter *scatter, const struct sensor *sensors,
               double *scratch);

/* From 0, for a sensor whose level keeps still, to 1 for one that drifts. */
double marginal_drift(const struct marginal *marginal);

/* At least 1: how much larger residuals are to be expected at this level. A sensor that drifts will
 * leave the range that the model knows. One that has kept still is given nothing. */
double marginal_tolerance(const struct marginal *marginal, double level);

bool model_is_sound(const struct model *model);

#endif
