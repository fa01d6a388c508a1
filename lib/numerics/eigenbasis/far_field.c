#include "lib/numerics/eigenbasis/far_field.h"

#include <math.h>
#include <string.h>

#include "lib/numerics/kernels/numbers.h"

enum {
    PROXIES = 24,
    LEAST_COUNT = 384,
    TABLE_ROWS = SECULAR_SUMS + 1 /* the last is the barycentric denominator */
};

/* Beyond this many widths from a block, interpolation errs by about 4.8^-PROXIES = 5e-17. */
static const double clearance = 0.75;

/* Proxy k lies sin^2((2k + 1) pi / 4 PROXIES) of the way across its block. */
static const double places[PROXIES] = {
    0.0010705383806982464, 0.009607359798384776, 0.026534935252447166, 0.051563629233655844,
    0.08426519384872735,   0.1240800962605113,   0.17032709244996555,  0.22221488349019883,
    0.27885565489049935,   0.3392802673484192,   0.40245483899193585,  0.46729843538492843,
    0.5327015646150716,    0.5975451610080642,   0.6607197326515808,   0.7211443451095007,
    0.7777851165098012,    0.8296729075500344,   0.8759199037394886,   0.9157348061512726,
    0.9484363707663441,    0.9734650647475528,   0.9903926402016153,   0.9989294616193019,
};

/* Its barycentric weight is (-1)^k sin((2k + 1) pi / 2 PROXIES). */
static const double barycentric[PROXIES] = {
    0.06540312923014306, -0.19509032201612825, 0.3214394653031616,  -0.44228869021900125,
    0.5555702330196022,  -0.6593458151000688,  0.7518398074789774,  -0.8314696123025451,
    0.8968727415326884,  -0.9469301294951056,  0.9807852804032304,  -0.9978589232386035,
    0.9978589232386035,  -0.9807852804032304,  0.9469301294951056,  -0.8968727415326884,
    0.8314696123025451,  -0.7518398074789774,  0.6593458151000688,  -0.5555702330196022,
    0.44228869021900125, -0.3214394653031616,  0.19509032201612825, -0.06540312923014306,
};

struct blocks {
    const struct secular *problem;
    size_t size, count;
    struct points proxies;
};

bool far_field_pays(size_t count)
{
    return count >= LEAST_COUNT;
}

/* Minimises 3 size n + (PROXIES n / size)^2, the work between near and between distant blocks. */
static size_t block_size(size_t count)
{
    size_t size = MOST_LANES;
    while (3 * size * size * size < (size_t)PROXIES * PROXIES * count)
        size += MOST_LANES;
    return size;
}

/* Never less than for a smaller problem, which may have smaller blocks and more of them. */
static size_t proxy_room(size_t count)
{
    return far_field_pays(count) ? PROXIES * (count / block_size(LEAST_COUNT) + 1) : 0;
}

size_t far_field_stride(size_t count)
{
    return padded(count) + proxy_room(count);
}

/* The proxies come first. The rest serves as a table and room to interpolate, or as scaled rows. */
size_t far_field_scratch_bytes(size_t count)
{
    size_t rest = far_field_pays(count) ? (MOST_VECTORS + TABLE_ROWS) * far_field_stride(count) : 0;
    return (2 * proxy_room(count) + rest) * sizeof(double);
}

static double *after_proxies(const struct secular *problem, const struct workspace *work)
{
    return work->far_scratch + 2 * proxy_room(problem->count);
}

static double left_edge(const struct blocks *blocks, size_t b)
{
    return blocks->problem->poles[b * blocks->size];
}

static double width(const struct blocks *blocks, size_t b)
{
    const struct secular *problem = blocks->problem;
    if (b + 1 < blocks->count)
        return left_edge(blocks, b + 1) - left_edge(blocks, b);
    return (problem->poles[problem->count - 1] - left_edge(blocks, b)) + problem->reach;
}

static struct blocks cut(const struct secular *problem, const struct workspace *work)
{
    size_t size = block_size(problem->count), count = (problem->count + size - 1) / size;
    double *base = work->far_scratch, *offset = base + count * PROXIES;
    struct blocks blocks = {problem, size, count, {count * PROXIES, base, offset}};
    for (size_t b = 0; b < count; b++) {
        double edge = left_edge(&blocks, b), across = width(&blocks, b);
#pragma omp simd
        for (size_t k = 0; k < PROXIES; k++) {
            base[b * PROXIES + k] = edge;
            offset[b * PROXIES + k] = across * places[k];
        }
    }
    return blocks;
}

/* Points or proxies, with the place of the first in a row of weights or sums. */
struct run {
    struct points points;
    size_t at;
};

static struct run points_of(const struct blocks *blocks, const struct points *all, size_t first,
                            size_t end)
{
    size_t at = first * blocks->size;
    return (struct run){points_between(all, at, least(end * blocks->size, all->count)), at};
}

static struct run proxies_of(const struct blocks *blocks, size_t first, size_t end)
{
    return (struct run){points_between(&blocks->proxies, first * PROXIES, end * PROXIES),
                        padded(blocks->problem->count) + first * PROXIES};
}

/* ---- Products with the Cauchy matrix ----
 *
 * The Lagrange polynomial of proxy c_k is blend(x) barycentric_k / (c_k - x), where the blend makes
 * them sum to 1. So interpolation and its transpose are Cauchy sums too. */

static bool find_blends(const struct blocks *blocks, const struct kernels *kernels,
                        const struct points *points, double *sums, double *blends)
{
    memset(sums, 0, padded(points->count) * sizeof *sums);
    for (size_t b = 0; b < blocks->count; b++) {
        struct run from = proxies_of(blocks, b, b + 1), to = points_of(blocks, points, b, b + 1);
        kernels->cauchy(&from.points, barycentric, &to.points, sums + to.at, 1, 0);
    }
#pragma omp simd
    for (size_t i = 0; i < points->count; i++)
        blends[i] = 1 / sums[i];
    return numbers_are_finite(points->count, sums);
}

bool far_field_prepare(const struct secular *problem, const struct workspace *work)
{
    struct blocks blocks = cut(problem, work);
    struct points poles = secular_poles(problem, work), roots = secular_roots(problem);
    double *sums = after_proxies(problem, work);
    return find_blends(&blocks, work->kernels, &poles, sums, problem->pole_blends) &&
           find_blends(&blocks, work->kernels, &roots, sums, problem->root_blends);
}

struct product {
    struct blocks blocks;
    const struct kernels *kernels;
    struct points sources, targets;
    size_t vectors, stride;
    double *weights, *sums;
};

static void interact(const struct product *product, struct run from, const double *weights,
                     struct run to, double *sums)
{
    product->kernels->cauchy(&from.points, weights + from.at, &to.points, sums + to.at,
                             product->vectors, product->stride);
}

/* to = sign factors from, along a run of every row. */
static void rescale(const struct product *product, struct run run, double sign,
                    const double *factors, const double *from, double *to)
{
    for (size_t v = 0; v < product->vectors; v++)
        product->kernels->scale(run.points.count, sign, factors,
                                from + v * product->stride + run.at,
                                to + v * product->stride + run.at);
}

/* Gives the proxies of a block the weights that stand for its sources. */
static void condense(const struct product *product, size_t b, const double *blends, double *scaled)
{
    struct run sources = points_of(&product->blocks, &product->sources, b, b + 1);
    struct run proxies = proxies_of(&product->blocks, b, b + 1);
    for (size_t v = 0; v < product->vectors; v++)
        memset(product->weights + v * product->stride + proxies.at, 0, PROXIES * sizeof(double));
    rescale(product, sources, 1, blends + sources.at, product->weights, scaled);
    interact(product, sources, scaled, proxies, product->weights);
    rescale(product, proxies, -1, barycentric, product->weights, product->weights);
}

/* Whether the proxies of block b can stand for it, as seen from block `viewer`. */
static bool is_distant(const struct blocks *blocks, size_t b, size_t viewer)
{
    size_t lower = least(b, viewer), upper = b + viewer - lower;
    return upper > lower + 1 &&
           left_edge(blocks, upper) - left_edge(blocks, lower + 1) >= clearance * width(blocks, b);
}

/* Adds the blocks that reach block b through its proxies, or those that reach it directly. */
static void gather(const struct product *product, size_t b, bool through_proxies, struct run to)
{
    const struct blocks *blocks = &product->blocks;
    for (size_t first = 0, end = 1; first < blocks->count; first = end++) {
        if (is_distant(blocks, b, first) != through_proxies)
            continue;
        bool condensed = is_distant(blocks, first, b);
        while (end < blocks->count && is_distant(blocks, b, end) == through_proxies &&
               is_distant(blocks, end, b) == condensed)
            end++;
        struct run from = condensed ? proxies_of(blocks, first, end)
                                    : points_of(blocks, &product->sources, first, end);
        interact(product, from, product->weights, to, product->sums);
    }
}

static void sum_block(const struct product *product, size_t b, const double *blends)
{
    struct run targets = points_of(&product->blocks, &product->targets, b, b + 1);
    struct run proxies = proxies_of(&product->blocks, b, b + 1);
    gather(product, b, true, proxies);
    rescale(product, proxies, 1, barycentric, product->sums, product->sums);
    interact(product, proxies, product->sums, targets, product->sums);
    rescale(product, targets, 1, blends + targets.at, product->sums, product->sums);
    gather(product, b, false, targets);
}

void far_field_cauchy(const struct secular *problem, const struct workspace *work, bool to_roots,
                      double *weights, double *sums, size_t vectors)
{
    struct points poles = secular_poles(problem, work), roots = secular_roots(problem);
    struct product product = {
        .blocks = cut(problem, work),
        .kernels = work->kernels,
        .sources = to_roots ? poles : roots,
        .targets = to_roots ? roots : poles,
        .vectors = vectors,
        .stride = far_field_stride(problem->count),
        .weights = weights,
        .sums = sums,
    };
    for (size_t b = 0; b < product.blocks.count; b++)
        condense(&product, b, to_roots ? problem->pole_blends : problem->root_blends,
                 after_proxies(problem, work));
    for (size_t b = 0; b < product.blocks.count; b++)
        sum_block(&product, b, to_roots ? problem->root_blends : problem->pole_blends);
}

/* ---- The secular function ----
 *
 * The table has a row for each secular sum, with its values at the proxies, times their barycentric
 * weights. Interpolated values land at the start of the same rows. */

static struct span near_poles(const struct blocks *blocks, size_t b)
{
    const struct secular *problem = blocks->problem;
    double margin = clearance * width(blocks, b);
    struct span near = {b * blocks->size, least((b + 1) * blocks->size, problem->count)};
    while (near.first > 0 && left_edge(blocks, b) - problem->poles[near.first - 1] < margin)
        near.first -= 4;
    while (near.end < problem->count &&
           problem->poles[near.end] - left_edge(blocks, b + 1) < margin)
        near.end = least(near.end + 4, problem->count);
    return near;
}

void far_field_tabulate(const struct secular *problem, const struct workspace *work,
                        const double *weights)
{
    struct blocks blocks = cut(problem, work);
    size_t stride = far_field_stride(problem->count);
    double *table = after_proxies(problem, work);
    memset(table, 0, TABLE_ROWS * stride * sizeof *table);
    for (size_t b = 0; b < blocks.count; b++) {
        struct span near = near_poles(&blocks, b);
        struct run proxies = proxies_of(&blocks, b, b + 1);
        uint32_t gaps[PROXIES];
        for (size_t k = 0; k < PROXIES; k++)
            gaps[k] = b * blocks.size;
        struct probes probes = {proxies.points, gaps, table + proxies.at, stride};
        work->kernels->secular(problem->poles, weights, (struct span){0, near.first}, &probes);
        work->kernels->secular(problem->poles, weights, (struct span){near.end, problem->count},
                               &probes);
        for (size_t row = 0; row < SECULAR_SUMS; row++)
            work->kernels->scale(PROXIES, 1, barycentric, probes.sums + row * stride,
                                 probes.sums + row * stride);
        memcpy(probes.sums + SECULAR_SUMS * stride, barycentric, sizeof barycentric);
    }
}

/* Sets the sums of the probes in block b to the distant poles' part. */
static void interpolate(const struct blocks *blocks, const struct workspace *work, size_t b,
                        const struct probes *probes)
{
    size_t count = probes->points.count, stride = far_field_stride(blocks->problem->count);
    struct run proxies = proxies_of(blocks, b, b + 1);
    double *table = after_proxies(blocks->problem, work), *blends = table + SECULAR_SUMS * stride;
    for (size_t row = 0; row < TABLE_ROWS; row++)
        memset(table + row * stride, 0, padded(count) * sizeof *table);
    work->kernels->cauchy(&proxies.points, table + proxies.at, &probes->points, table, TABLE_ROWS,
                          stride);
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        blends[i] = 1 / blends[i];
    for (size_t row = 0; row < SECULAR_SUMS; row++)
        work->kernels->scale(count, 1, blends, table + row * stride,
                             probes->sums + row * probes->stride);
}

void far_field_secular(const struct secular *problem, const struct workspace *work,
                       const double *weights, const struct probes *probes)
{
    struct blocks blocks = cut(problem, work);
    for (size_t first = 0, end = 0; first < probes->points.count; first = end) {
        size_t b = probes->gaps[first] / blocks.size;
        while (end < probes->points.count && probes->gaps[end] < (b + 1) * blocks.size)
            end++;
        struct probes inside = {points_between(&probes->points, first, end), probes->gaps + first,
                                probes->sums + first, probes->stride};
        interpolate(&blocks, work, b, &inside);
        work->kernels->secular(problem->poles, weights, near_poles(&blocks, b), &inside);
    }
}
