/* The kernels, written once. The file that includes this one defines
 *   LANES    the doubles in a register,
 *   TARGET   the attribute that allows its instructions,
 *   FUSED    a b + c on registers,
 *   KERNELS  the name of the table.
 *
 * Each lane serves one target, so nothing is summed across lanes. Division is the slow step, and
 * four fractions share one. */
#include <stdbool.h>
#include <string.h>

#include "lib/spectrum/kernels.h"

#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLLED _Pragma("GCC unroll 8")

/* Vector types have no name but through a typedef. */
typedef double lanes __attribute__((vector_size(LANES * sizeof(double))));
typedef int64_t mask __attribute__((vector_size(LANES * sizeof(double))));

INLINE lanes load(const double *from)
{
    lanes value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(double *to, lanes value)
{
    memcpy(to, &value, sizeof value);
}

INLINE lanes spread(double value)
{
    return value - (lanes){0};
}

/* The value in the chosen lanes, and 0 in the others. */
INLINE lanes only(mask chosen, lanes value)
{
    return (lanes)(chosen & (mask)value);
}

INLINE void invert_four(lanes x[4])
{
    lanes low = x[0] * x[1], high = x[2] * x[3], all = 1 / (low * high);
    lanes over_low = all * high, over_high = all * low, first = x[0], third = x[2];
    x[0] = over_low * x[1];
    x[1] = over_low * first;
    x[2] = over_high * x[3];
    x[3] = over_high * third;
}

/* total + the sum of w[k] / x[k]. */
INLINE lanes add_four_fractions(const double w[4], const lanes x[4], lanes total)
{
    lanes low = x[0] * x[1], high = x[2] * x[3];
    lanes over_low = FUSED(spread(w[0]), x[1], w[1] * x[0]);
    lanes over_high = FUSED(spread(w[2]), x[3], w[3] * x[2]);
    return total + FUSED(over_low, high, over_high * low) / (low * high);
}

INLINE lanes distance(const struct points *sources, size_t j, lanes base, lanes offset)
{
    return (sources->base[j] - base) + (sources->offset[j] - offset);
}

/* `vectors` is a constant wherever this is inlined, so the totals stay in registers. */
INLINE void cauchy_rows(const struct points *sources, const double *weights,
                        const struct points *targets, double *sums, size_t vectors, size_t stride)
{
    for (size_t i = 0; i < targets->count; i += LANES) {
        lanes base = load(targets->base + i), offset = load(targets->offset + i);
        lanes total[MOST_VECTORS] = {0};
        size_t j = 0;
        for (; j + 4 <= sources->count; j += 4) {
            lanes x[4];
            UNROLLED for (size_t k = 0; k < 4; k++) x[k] = distance(sources, j + k, base, offset);
            if (vectors == 1) {
                total[0] = add_four_fractions(weights + j, x, total[0]);
                continue;
            }
            invert_four(x);
            UNROLLED for (size_t k = 0; k < 4; k++) UNROLLED for (size_t v = 0; v < vectors; v++)
                total[v] = FUSED(spread(weights[v * stride + j + k]), x[k], total[v]);
        }
        for (; j < sources->count; j++) {
            lanes inverse = 1 / distance(sources, j, base, offset);
            UNROLLED for (size_t v = 0; v < vectors; v++) total[v] =
                FUSED(spread(weights[v * stride + j]), inverse, total[v]);
        }
        UNROLLED for (size_t v = 0; v < vectors; v++)
            store(sums + v * stride + i, load(sums + v * stride + i) + total[v]);
    }
}

static TARGET void cauchy(const struct points *sources, const double *weights,
                          const struct points *targets, double *sums, size_t vectors, size_t stride)
{
    UNROLLED for (size_t constant = 1; constant <= MOST_VECTORS;
                  constant++) if (vectors == constant)
        cauchy_rows(sources, weights, targets, sums, constant, stride);
}

struct side {
    lanes value, slope;
};

INLINE void add_term(struct side *side, lanes term, lanes inverse)
{
    side->value += term;
    side->slope = FUSED(term, inverse, side->slope);
}

INLINE void add_four_poles(struct side *side, const double *poles, const double *weights,
                           lanes base, lanes offset)
{
    lanes x[4];
    UNROLLED for (size_t k = 0; k < 4; k++) x[k] = (poles[k] - base) - offset;
    invert_four(x);
    struct side part = {weights[0] * x[0], weights[0] * x[0] * x[0]};
    UNROLLED for (size_t k = 1; k < 4; k++) add_term(&part, weights[k] * x[k], x[k]);
    side->value += part.value;
    side->slope += part.slope;
}

/* Each side is summed from its far end, so the small terms come first. */
static TARGET void secular(size_t count, const double *poles, const double *weights,
                           const struct points *targets, const uint32_t *gaps,
                           const struct secular_sums *sums)
{
    for (size_t i = 0; i < targets->count; i += LANES) {
        lanes base = load(targets->base + i), offset = load(targets->offset + i);
        size_t last = (i + LANES < targets->count ? i + LANES : targets->count) - 1;
        size_t low = 0, high = count;
        struct side left = {0}, right = {0};
        for (; low + 3 <= gaps[i]; low += 4)
            add_four_poles(&left, poles + low, weights + low, base, offset);
        for (; high > gaps[last] + 4; high -= 4)
            add_four_poles(&right, poles + high - 4, weights + high - 4, base, offset);
        for (size_t j = low; j < high; j++) {
            lanes inverse = 1 / ((poles[j] - base) - offset), term = weights[j] * inverse;
            mask is_left = (mask)(inverse < 0);
            add_term(&left, only(is_left, term), inverse);
            add_term(&right, only(~is_left, term), inverse);
        }
        store(sums->left + i, left.value);
        store(sums->right + i, right.value);
        store(sums->left_slope + i, left.slope);
        store(sums->right_slope + i, right.slope);
    }
}

/* The factors of `count` roots from `first`. Roots and poles interlace, so no product of such
 * ratios leaves the range of a double. */
INLINE lanes loewner_factors(const double *poles, const struct points *roots, size_t first,
                             size_t count, lanes pole, bool may_meet)
{
    lanes above = spread(1), below = spread(1);
    UNROLLED for (size_t i = first; i < first + count; i++)
    {
        lanes gap = poles[i] - pole;
        above *= (roots->base[i] - pole) + roots->offset[i];
        below *= may_meet ? gap + only((mask)(gap == 0), spread(1)) : gap;
    }
    return above / below;
}

static TARGET void loewner(const double *poles, const struct points *roots, double *weights)
{
    for (size_t j = 0; j < roots->count; j += LANES) {
        lanes pole = load(poles + j), product = spread(1);
        for (size_t i = 0; i < roots->count; i += MOST_LANES) {
            size_t count = roots->count - i < MOST_LANES ? roots->count - i : MOST_LANES;
            if (count == MOST_LANES && i / MOST_LANES != j / MOST_LANES)
                product *= loewner_factors(poles, roots, i, MOST_LANES, pole, false);
            else
                product *= loewner_factors(poles, roots, i, count, pole, true);
        }
        store(weights + j, product);
    }
}

const struct kernels KERNELS = {.cauchy = cauchy, .secular = secular, .loewner = loewner};
