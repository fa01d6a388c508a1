#include "lib/base/rng.h"

#include <math.h>

/* SplitMix64, by Steele, Lea and Flood. */
static uint64_t next_word(struct rng *rng)
{
    rng->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t word = rng->state;
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

struct rng rng_for(uint64_t seed, uint64_t t, enum rng_purpose purpose)
{
    struct rng rng = {seed};
    rng.state = next_word(&rng) ^ t;
    rng.state = next_word(&rng) ^ purpose;
    rng.state = next_word(&rng);
    return rng;
}

double rng_uniform(struct rng *rng)
{
    return ((double)(next_word(rng) >> 12) + 0.5) * 0x1p-52;
}

/* The Box-Muller transform. */
void rng_gaussians(struct rng *rng, double *values, size_t count)
{
    for (size_t i = 0; i < count; i += 2) {
        double radius = sqrt(-2 * log(rng_uniform(rng)));
        double angle = 2 * M_PI * rng_uniform(rng);
        values[i] = radius * cos(angle);
        if (i + 1 < count)
            values[i + 1] = radius * sin(angle);
    }
}

size_t rng_index(struct rng *rng, const double *weights, size_t count)
{
    double left = rng_uniform(rng);
    size_t index = 0;
    for (size_t i = 0; i < count && left > 0; i++) {
        if (weights[i] > 0)
            index = i;
        left -= weights[i];
    }
    return index;
}
