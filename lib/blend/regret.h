/* Each expert's regret, and the bound on it. docs/blend.md has the proof, with the same letters.
 *
 * The rules may forecast as they like while no admitted expert's regret exceeds the allowance A.
 * Otherwise the blend weighs the experts by their excess over A, which keeps the sum of the squared
 * excesses under S. So every regret is at most A + sqrt(S). */
#ifndef BLEND_REGRET_H
#define BLEND_REGRET_H

#include "lib/blend/experts.h"

/* Stored as it is. None of them ever falls. They are in the loss's units, since its square can
 * overflow. */
struct regret {
    double allowance;    /* A */
    double excess_bound; /* sqrt(S) */
    double largest_step; /* the most that any regret has grown in one trial */
};

/* What regret_charge needs to know of a trial besides the columns. */
struct charge {
    double forecast, y, quantile;
    uint64_t delay;     /* trials learned since the forecast was issued */
    bool was_overruled; /* by regret_overrule */
};

/* If an admitted expert has an excess, replaces *forecast and columns.weights, and returns true. */
bool regret_overrule(const struct regret *regret, const struct experts *experts, double *forecast);

/* Adds the trial to the totals of the admitted experts, and to the bound. */
void regret_charge(struct regret *regret, struct experts *experts, const struct charge *charge);

/* Over the experts that have ever taken part, or 0 if there are none. */
double regret_largest(const struct experts *experts);

static inline double regret_bound(const struct regret *regret)
{
    return regret->allowance + regret->excess_bound;
}

/* Whether totals that were read back are possible, and within their bound. */
bool regret_is_sound(const struct regret *regret, const struct experts *experts, uint64_t t);

/* Whether one running total of losses is. */
bool loss_total_is_sound(struct running total);

#endif
