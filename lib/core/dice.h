/* Random numbers that are a function of (seed, t, purpose), so that there is no generator to save.
 */
#ifndef CORE_DICE_H
#define CORE_DICE_H

#include <stddef.h>
#include <stdint.h>

/* Draws for different purposes are independent. The values are part of what a seed means. */
enum dice_purpose {
    DICE_DIRECTION,
    DICE_SUBSPACE,
    DICE_COMPONENTS,
    DICE_PERTURBATION,
    DICE_SOLVER, /* start vectors, which the answer does not depend on */
};

struct dice {
    uint64_t state;
};

struct dice dice_for(uint64_t seed, uint64_t t, enum dice_purpose purpose);

/* Strictly between 0 and 1. */
double dice_uniform(struct dice *dice);

/* Independent standard normal values. */
void dice_gaussians(struct dice *dice, double *values, size_t count);

/* An index with probability weights[index]. They sum to 1. */
size_t dice_index(struct dice *dice, const double *weights, size_t count);

#endif
