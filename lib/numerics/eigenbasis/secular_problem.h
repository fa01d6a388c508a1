/* The data of a secular problem, for its solver (secular.h) and its fast sums (far_field.h). */
#ifndef EIGENBASIS_SECULAR_PROBLEM_H
#define EIGENBASIS_SECULAR_PROBLEM_H

#include <stdbool.h>

#include "lib/numerics/kernels/kernels.h"

/* Every array has `count` entries, and may be read a little further, as kernels.h says. */
struct secular {
    size_t count;
    double *poles; /* ascending, at most about 1 in magnitude, and over 1e-29 apart */
    double *z;     /* between about 1e-30 and 1 in magnitude */

    double *base, *offset; /* root i is its nearest pole plus an offset */
    double *scale;
    double reach;                      /* z'z: no root is further above the last pole */
    double *pole_blends, *root_blends; /* for far_field.h, and only where that pays */
};

/* The kernels and the scratch memory for problems of up to n poles. */
struct workspace {
    const struct kernels *kernels;
    const double *zeros; /* padded(n) of them */
    void *scratch;
    double *far_scratch;
};

static inline struct points secular_poles(const struct secular *problem,
                                          const struct workspace *work)
{
    return (struct points){problem->count, problem->poles, work->zeros};
}

static inline struct points secular_roots(const struct secular *problem)
{
    return (struct points){problem->count, problem->base, problem->offset};
}

#endif
