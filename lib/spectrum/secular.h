/* The eigensystem of D + zz', where D has distinct entries and z has no zeros.
 *
 * The eigenvalues are the roots of f(x) = 1 + sum of z_j^2 / (d_j - x): one in each gap between
 * poles, and one above the last. Eigenvector i has entries scale_i z_j / (d_j - root i). */
#ifndef SPECTRUM_SECULAR_H
#define SPECTRUM_SECULAR_H

#include <stdbool.h>

#include "lib/kernels/kernels.h"

/* Every array has `count` entries, and may be read a little further, as kernels.h says. */
struct secular {
    size_t count;
    double *poles; /* ascending, at most about 1 in magnitude, and over 1e-16 apart */
    double *z;     /* between about 1e-16 and 1 in magnitude */

    double *base, *offset; /* root i is its nearest pole plus an offset */
    double *scale;
    double reach;                      /* z'z: no root is further above the last pole */
    double *pole_blends, *root_blends; /* for far.h, and only where that pays */
};

/* What problems of up to n poles are worked on with. */
struct bench {
    const struct kernels *kernels;
    const double *zeros; /* padded(n) of them */
    void *scratch;
    double *far_scratch;
};

static inline struct points secular_poles(const struct secular *problem, const struct bench *bench)
{
    return (struct points){problem->count, problem->poles, bench->zeros};
}

static inline struct points secular_roots(const struct secular *problem)
{
    return (struct points){problem->count, problem->base, problem->offset};
}

size_t secular_scratch_bytes(size_t count);

/* Finds the roots and scales, and moves z by round-off so that the roots are exact for it, which
 * makes the eigenvectors orthogonal (Gu and Eisenstat). False if a root was not found. */
bool secular_solve(struct secular *problem, const struct bench *bench);

#endif
