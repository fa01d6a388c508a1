/* The inner loops that serve many shifts of one matrix, a shift to a vector lane. */
#ifndef KERNELS_SHIFTS_H
#define KERNELS_SHIFTS_H

#include "lib/numerics/kernels/kernels.h"

enum {
    OVERLAP_ROWS = 8
};

/* T + sI = M D M' for a tridiagonal T of order n, with M unit lower bidiagonal, at `count` shifts.
 * Arrays are n x count, and count is a multiple of MOST_LANES. */
struct shifts {
    size_t n, count;
    double *multipliers;    /* M[i][i - 1] */
    double *inverse_pivots; /* 1 / D[i][i] */
};

struct shift_kernels {
    /* y = (T + sI)^-1 z at every shift. */
    void (*solve)(const struct shifts *shifts, const double *z, double *y);

    /* overlaps = rows y, for OVERLAP_ROWS rows that lie padded(n) apart. */
    void (*overlap)(const struct shifts *shifts, const double *rows, const double *y,
                    double *overlaps);

    /* Appends a row to MOST_LANES interleaved Cholesky factors, packed by rows with their diagonals
     * inverted. The new column's order + 1 entries lie `stride` apart. The row's last entry is left
     * as the Schur complement. */
    void (*extend_cholesky)(size_t order, double *factor, const double *column, size_t stride);
};

#endif
