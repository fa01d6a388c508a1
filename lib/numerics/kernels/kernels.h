/* The inner loops of every fast path, compiled once for each instruction set.
 *
 * They work on whole vector registers, so every array indexed by target must have room for
 * MOST_LANES - 1 more entries. What lands there is meaningless. */
#ifndef KERNELS_KERNELS_H
#define KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    MOST_LANES = 8,  /* doubles in the widest register */
    MOST_VECTORS = 8 /* that share one evaluation of a Cauchy matrix */
};

static inline size_t padded(size_t count)
{
    return (count + MOST_LANES - 1) / MOST_LANES * MOST_LANES;
}

/* Uninitialised doubles that start on a cache line, or NULL. Release them with free. */
static inline double *aligned_doubles(size_t count)
{
    return aligned_alloc(MOST_LANES * sizeof(double), padded(count) * sizeof(double));
}

/* Point i is base[i] + offset[i], never rounded to one double: the distance between two close
 * points keeps all its digits. The kernels multiply several distances together, so the points must
 * be scaled to a magnitude of about 1. */
struct points {
    size_t count;
    const double *base, *offset;
};

static inline struct points points_between(const struct points *all, size_t first, size_t end)
{
    return (struct points){end - first, all->base + first, all->offset + first};
}

/* At a point x, the sums of w_j / (d_j - x) over the poles d_j on each side, and their slopes. */
enum secular_sum {
    LEFT,
    RIGHT,
    LEFT_SLOPE,
    RIGHT_SLOPE,
    SECULAR_SUMS
};

/* Ascending points at which those sums are wanted. */
struct probes {
    struct points points;
    const uint32_t *gaps; /* point i lies between pole gaps[i] and the next */
    double *sums;         /* SECULAR_SUMS rows, `stride` apart */
    size_t stride;
};

struct span {
    size_t first, end;
};

/* A staircase is a symmetric matrix whose row i keeps its first padded(i + 1) entries. This is
 * where that row starts. */
static inline size_t staircase_row(size_t i)
{
    size_t within = i % MOST_LANES, step = i - within;
    return (step + MOST_LANES) * (step / 2 + within);
}

struct kernels {
    const struct shift_kernels *shifts; /* lib/numerics/kernels/shifts.h */
    const struct tile_kernels *tiles;   /* lib/numerics/kernels/tiles.h */

    /* The largest magnitude among the doubles, or infinity if one is NaN. No alignment needed. */
    double (*peak)(size_t count, const void *values);

    /* The largest |A[i][j] - A[j][i]| of a real matrix, for n at least MOST_LANES. */
    double (*asymmetry)(size_t n, const double *matrix);

    /* sums[i] += sum over j of weights[j] / (source j - target i), for `vectors` rows of weights
     * and of sums that lie `stride` apart. */
    void (*cauchy)(const struct points *sources, const double *weights,
                   const struct points *targets, double *sums, size_t vectors, size_t stride);

    /* Adds a span of the poles to the probes' sums. */
    void (*secular)(const double *poles, const double *weights, struct span span,
                    const struct probes *probes);

    /* The weights for which `roots` are the exact roots (Loewner):
     * w_j = product over i of (root i - d_j), over the product for i != j of (d_i - d_j). */
    void (*loewner)(const double *poles, const struct points *roots, double *weights);

    /* A <- A - vw' - wv', then product = Au, on the first n rows and columns of a staircase. The
     * three vectors are zero from n to padded(n). */
    void (*sweep)(size_t n, double *staircase, const double *v, const double *w, const double *u,
                  double *product);

    /* y = x A for `count` rows of n, and the symmetric A whose lower triangle is packed by rows.
     * Passes that alternate `upwards` each begin with what the last left in the cache. */
    void (*multiply_packed)(size_t n, const double *triangle, size_t count, const double *x,
                            double *y, bool upwards);

    /* These two touch only `count` entries: x <- x - tau (v'x) v, and to = sign factors from. */
    void (*reflect)(size_t count, const double *v, double tau, double *x);
    void (*scale)(size_t count, double sign, const double *factors, const double *from, double *to);
};

/* Those that this processor can run, fastest first, then NULL. There is always one. */
const struct kernels *kernels_available(size_t index);

extern const struct kernels kernels_portable;
extern const struct kernels kernels_avx2, kernels_avx512; /* on x86-64 only */

#endif
