/* The quadratic loops of a rank-one update, compiled once for each instruction set.
 *
 * They work on whole vector registers, so every array indexed by target must have room up to the
 * next multiple of MOST_LANES. What lands there is meaningless. */
#ifndef SPECTRUM_KERNELS_H
#define SPECTRUM_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    MOST_LANES = 8,  /* doubles in the widest register */
    MOST_VECTORS = 8 /* that share one evaluation of a Cauchy matrix */
};

static inline size_t padded(size_t count)
{
    return (count + MOST_LANES - 1) / MOST_LANES * MOST_LANES;
}

/* Point i is base[i] + offset[i], never rounded to one double: the distance between two close
 * points keeps all its digits. The kernels multiply several distances together, so the points must
 * be scaled to a magnitude of about 1. */
struct points {
    size_t count;
    const double *base, *offset;
};

/* At a point x, the sums of w_j / (d_j - x) over the poles d_j on each side, and their slopes. */
struct secular_sums {
    double *left, *right, *left_slope, *right_slope;
};

struct kernels {
    /* sums[i] += sum over j of weights[j] / (source j - target i), for `vectors` rows of weights
     * and of sums that lie `stride` apart. */
    void (*cauchy)(const struct points *sources, const double *weights,
                   const struct points *targets, double *sums, size_t vectors, size_t stride);

    /* Target i lies above pole gaps[i] and below the next. Both ascend. */
    void (*secular)(size_t count, const double *poles, const double *weights,
                    const struct points *targets, const uint32_t *gaps,
                    const struct secular_sums *sums);

    /* The weights for which `roots` are the exact roots (Loewner):
     * w_j = product over i of (root i - d_j), over the product for i != j of (d_i - d_j). */
    void (*loewner)(const double *poles, const struct points *roots, double *weights);
};

/* Those that this processor can run, fastest first, then NULL. There is always one. */
const struct kernels *kernels_available(size_t index);

extern const struct kernels kernels_portable;
extern const struct kernels kernels_avx2, kernels_avx512; /* on x86-64 only */

#endif
