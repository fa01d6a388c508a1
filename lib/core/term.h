/* Arithmetic on one trial's matrix, in whichever form it takes. */
#ifndef CORE_TERM_H
#define CORE_TERM_H

#include "lib/sum/sum.h"

/* How far outside [0, 1] round-off may put a loss. Single-precision data must pass. */
#define RANGE_SLACK 1e-6

/* The doubles in a number, in n numbers, and in a matrix. */
static inline size_t number_length(const struct matlunch_config *config)
{
    return config->space == MATLUNCH_COMPLEX ? 2 : 1;
}

static inline size_t vector_length(const struct matlunch_config *config)
{
    return config->n * number_length(config);
}

static inline size_t matrix_length(const struct matlunch_config *config)
{
    return config->space == MATLUNCH_CLASSICAL ? config->n : config->n * vector_length(config);
}

/* The largest magnitude among the doubles, or infinity if one is NaN. They need no alignment. */
double values_peak(const void *values, size_t count);

double values_dot(const double *a, const double *b, size_t count);

/* Scales the values to sum to 1. */
void values_normalise(double *values, size_t count);

/* Roughly, the largest entry of X. The scale is not applied. */
double term_peak(const struct matlunch_config *config, const struct term *term);

/* u* X u, for X a dyad or a square matrix. The scale is not applied. `scratch` holds n numbers. */
double term_along(const struct matlunch_config *config, const struct term *term, const double *u,
                  double *scratch);

enum range_verdict {
    RANGE_INSIDE,
    RANGE_OUTSIDE,
    RANGE_UNDECIDED, /* only for a square matrix */
};

/* Whether the eigenvalues of a loss lie in [0, 1], as far as one pass over it tells. */
enum range_verdict term_screen_range(const struct matlunch_config *config, const struct term *loss);

/* The same for a square matrix, decided by two Cholesky factorisations. `scratch` holds a matrix.
 */
bool term_is_in_range(const struct matlunch_config *config, const struct term *loss,
                      double *scratch);

#endif
