/* Random numbers that are a function of (seed, t, purpose), so that there is no generator to save.
 */
#ifndef BASE_RNG_H
#define BASE_RNG_H

#include <stddef.h>
#include <stdint.h>

/* Draws for different purposes are independent. The values are part of what a seed means. */
enum rng_purpose {
    RNG_DIRECTION,
    RNG_SUBSPACE,
    RNG_COMPONENTS,
    RNG_PERTURBATION,
    RNG_SOLVER, /* start vectors, which the answer does not depend on */
};

struct rng {
    uint64_t state;
};

struct rng rng_for(uint64_t seed, uint64_t t, enum rng_purpose purpose);

/* Strictly between 0 and 1. */
double rng_uniform(struct rng *rng);

/* Independent standard normal values. */
void rng_gaussians(struct rng *rng, double *values, size_t count);

/* An index with probability weights[index]. They sum to 1. */
size_t rng_index(struct rng *rng, const double *weights, size_t count);

#endif
