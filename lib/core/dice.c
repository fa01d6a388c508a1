#include "lib/core/dice.h"

#include <math.h>

/* SplitMix64, by Steele, Lea and Flood. */
static uint64_t next_word(struct dice *dice)
{
    dice->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t word = dice->state;
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

struct dice dice_for(uint64_t seed, uint64_t t, enum dice_purpose purpose)
{
    struct dice dice = {seed};
    dice.state = next_word(&dice) ^ t;
    dice.state = next_word(&dice) ^ purpose;
    dice.state = next_word(&dice);
    return dice;
}

double dice_uniform(struct dice *dice)
{
    return ((double)(next_word(dice) >> 12) + 0.5) * 0x1p-52;
}

/* The Box-Muller transform. */
void dice_gaussians(struct dice *dice, double *values, size_t count)
{
    for (size_t i = 0; i < count; i += 2) {
        double radius = sqrt(-2 * log(dice_uniform(dice)));
        double angle = 2 * M_PI * dice_uniform(dice);
        values[i] = radius * cos(angle);
        if (i + 1 < count)
            values[i + 1] = radius * sin(angle);
    }
}

size_t dice_index(struct dice *dice, const double *weights, size_t count)
{
    double left = dice_uniform(dice);
    size_t index = 0;
    for (size_t i = 0; i < count && left > 0; i++) {
        if (weights[i] > 0)
            index = i;
        left -= weights[i];
    }
    return index;
}
