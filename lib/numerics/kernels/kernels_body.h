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

#include "lib/numerics/kernels/kernels.h"

#define INLINE static inline __attribute__((always_inline)) TARGET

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

INLINE void add_to(double *to, lanes value)
{
    store(to, load(to) + value);
}

INLINE double across(lanes value)
{
    double total = 0;
#pragma GCC unroll 8
    for (size_t k = 0; k < LANES / 2; k++)
        total += value[k] + value[k + LANES / 2];
    return total;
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
#pragma GCC unroll 8
            for (size_t k = 0; k < 4; k++)
                x[k] = distance(sources, j + k, base, offset);
            if (vectors == 1) {
                total[0] = add_four_fractions(weights + j, x, total[0]);
                continue;
            }
            invert_four(x);
#pragma GCC unroll 8
            for (size_t k = 0; k < 4; k++)
#pragma GCC unroll 8
                for (size_t v = 0; v < vectors; v++)
                    total[v] = FUSED(spread(weights[v * stride + j + k]), x[k], total[v]);
        }
        for (; j < sources->count; j++) {
            lanes inverse = 1 / distance(sources, j, base, offset);
#pragma GCC unroll 8
            for (size_t v = 0; v < vectors; v++)
                total[v] = FUSED(spread(weights[v * stride + j]), inverse, total[v]);
        }
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++)
            add_to(sums + v * stride + i, total[v]);
    }
}

static TARGET void cauchy(const struct points *sources, const double *weights,
                          const struct points *targets, double *sums, size_t vectors, size_t stride)
{
#pragma GCC unroll 8
    for (size_t constant = 1; constant <= MOST_VECTORS; constant++)
        if (vectors == constant)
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
#pragma GCC unroll 8
    for (size_t k = 0; k < 4; k++)
        x[k] = (poles[k] - base) - offset;
    invert_four(x);
    struct side part = {weights[0] * x[0], weights[0] * x[0] * x[0]};
#pragma GCC unroll 8
    for (size_t k = 1; k < 4; k++)
        add_term(&part, weights[k] * x[k], x[k]);
    side->value += part.value;
    side->slope += part.slope;
}

/* Each side is summed from its far end, so the small terms come first. */
static TARGET void secular(const double *poles, const double *weights, struct span span,
                           const struct probes *probes)
{
    const struct points *points = &probes->points;
    for (size_t i = 0; i < points->count; i += LANES) {
        lanes base = load(points->base + i), offset = load(points->offset + i);
        size_t last = (i + LANES < points->count ? i + LANES : points->count) - 1;
        size_t low = span.first, high = span.end;
        struct side left = {0}, right = {0};
        for (; low + 4 <= high && low + 3 <= probes->gaps[i]; low += 4)
            add_four_poles(&left, poles + low, weights + low, base, offset);
        for (; low + 4 <= high && high > probes->gaps[last] + 4; high -= 4)
            add_four_poles(&right, poles + high - 4, weights + high - 4, base, offset);
        for (size_t j = low; j < high; j++) {
            lanes inverse = 1 / ((poles[j] - base) - offset), term = weights[j] * inverse;
            mask is_left = (mask)(inverse < 0);
            add_term(&left, only(is_left, term), inverse);
            add_term(&right, only(~is_left, term), inverse);
        }
        add_to(probes->sums + LEFT * probes->stride + i, left.value);
        add_to(probes->sums + RIGHT * probes->stride + i, right.value);
        add_to(probes->sums + LEFT_SLOPE * probes->stride + i, left.slope);
        add_to(probes->sums + RIGHT_SLOPE * probes->stride + i, right.slope);
    }
}

/* The factors of `count` roots from `first`. Roots and poles interlace, so no product of such
 * ratios leaves the range of a double. */
INLINE lanes loewner_factors(const double *poles, const struct points *roots, size_t first,
                             size_t count, lanes pole, bool may_meet)
{
    lanes above = spread(1), below = spread(1);
#pragma GCC unroll 8
    for (size_t i = first; i < first + count; i++) {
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

enum {
    SWEPT_ROWS = 4
};

/* Rows from i. Their entries left of the diagonal step stand for their mirror images too. */
INLINE void sweep_rows(size_t i, double *restrict rows, const double *restrict v,
                       const double *restrict w, const double *restrict u, double *restrict product)
{
    size_t length = padded(i + 1);
    lanes dots[SWEPT_ROWS] = {0};
    for (size_t j = 0; j < length; j += LANES) {
        lanes v_j = load(v + j), w_j = load(w + j), u_j = load(u + j), mirrored = load(product + j);
#pragma GCC unroll 8
        for (size_t r = 0; r < SWEPT_ROWS; r++) {
            lanes entry = FUSED(spread(-v[i + r]), w_j, load(rows + r * length + j));
            entry = FUSED(spread(-w[i + r]), v_j, entry);
            store(rows + r * length + j, entry);
            dots[r] = FUSED(entry, u_j, dots[r]);
            mirrored = FUSED(entry, spread(u[i + r]), mirrored);
        }
        if (j + MOST_LANES < length)
            store(product + j, mirrored);
    }
#pragma GCC unroll 8
    for (size_t r = 0; r < SWEPT_ROWS; r++)
        product[i + r] += across(dots[r]);
}

/* Sweeps alternate in direction, so each begins with what the last left in the cache. */
static TARGET void sweep(size_t n, double *staircase, const double *v, const double *w,
                         const double *u, double *product)
{
    size_t groups = (n + SWEPT_ROWS - 1) / SWEPT_ROWS;
    memset(product, 0, padded(n) * sizeof *product);
    for (size_t g = 0; g < groups; g++) {
        size_t i = SWEPT_ROWS * (n % 2 ? g : groups - 1 - g);
        sweep_rows(i, staircase + staircase_row(i), v, w, u, product);
    }
}

static TARGET void reflect(size_t count, const double *v, double tau, double *x)
{
    lanes dots[4] = {0};
    size_t whole = count - count % LANES, j = 0;
    for (; j + 4 * LANES <= whole; j += 4 * LANES)
#pragma GCC unroll 8
        for (size_t k = 0; k < 4; k++)
            dots[k] = FUSED(load(v + j + k * LANES), load(x + j + k * LANES), dots[k]);
    for (; j < whole; j += LANES)
        dots[0] = FUSED(load(v + j), load(x + j), dots[0]);
    double rest = 0;
    for (; j < count; j++)
        rest += v[j] * x[j];

    double step = -tau * (rest + across((dots[0] + dots[1]) + (dots[2] + dots[3])));
    for (j = 0; j < whole; j += LANES) {
        __builtin_prefetch(v - whole + j); /* the row above, which comes next on the way in */
        store(x + j, FUSED(spread(step), load(v + j), load(x + j)));
    }
    for (; j < count; j++)
        x[j] += step * v[j];
}

static TARGET void scale(size_t count, double sign, const double *factors, const double *from,
                         double *to)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i, sign * load(factors + i) * load(from + i));
    for (; i < count; i++)
        to[i] = sign * factors[i] * from[i];
}

#include "lib/numerics/kernels/kernels_scan.h"
#include "lib/numerics/kernels/packed_body.h"
#include "lib/numerics/kernels/shifts_body.h"
#include "lib/numerics/kernels/tiles_body.h"

const struct kernels KERNELS = {
    .shifts = &shift_kernels,
    .tiles = &tile_kernels,
    .peak = peak,
    .asymmetry = asymmetry,
    .cauchy = cauchy,
    .secular = secular,
    .loewner = loewner,
    .sweep = sweep,
    .multiply_packed = multiply_packed,
    .reflect = reflect,
    .scale = scale,
};
