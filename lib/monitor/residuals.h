/* One row against the model, in O(n^2) whatever its gaps. */
#ifndef MONITOR_RESIDUALS_H
#define MONITOR_RESIDUALS_H

#include "lib/monitor/model.h"

struct residuals {
    /* n each. The first two are in standard deviations, and NaN for a sensor that was not judged.
     */
    double *alone;    /* given the past */
    double *left_out; /* given the past and the other sensors */
    double *expected; /* y, given the same; NaN for a sensor that is not watched */
    size_t judged;
    double loss;

    /* The watched sensors that gave no value. If `is_joint`, they were integrated out, and
     * `covariance` is that of their r given the rest. If not, each sensor was judged alone. */
    size_t gap_count;
    size_t *gaps;
    bool is_joint;
    double *covariance; /* gap_count x gap_count */

    double *scratch;
};

/* Integrating out m gaps costs m^2 n, so m is limited to 8 sqrt(n). */
size_t residuals_gap_limit(size_t n);

static inline size_t residuals_scratch(size_t n)
{
    return (4 + residuals_gap_limit(n)) * n;
}

/* `changes` is y, with NaN for a gap. */
void residuals_find(struct residuals *residuals, const struct model *model,
                    const struct sensor *sensors, const double *changes);

/* Adds the row to the scatter, with its gaps filled in: a step of the EM algorithm. */
void residuals_learn(struct residuals *residuals, const struct model *model,
                     const struct sensor *sensors, const double *changes, struct scatter *scatter);

#endif
