/* Compiled for each instruction set, as part of lib/numerics/kernels/kernels_body.h. */
#include "lib/numerics/kernels/shifts.h"

static TARGET void solve_shifts(const struct shifts *shifts, const double *z, double *y)
{
    size_t m = shifts->count, last = (shifts->n - 1) * m;
    const double *multipliers = shifts->multipliers, *inverse_pivots = shifts->inverse_pivots;
    for (size_t at = 0; at < m; at += LANES)
        store(y + at, spread(z[0]));
    for (size_t i = 1; i < shifts->n; i++)
        for (size_t at = i * m; at < (i + 1) * m; at += LANES)
            store(y + at, FUSED(-load(multipliers + at), load(y + at - m), spread(z[i])));
    for (size_t at = last; at < last + m; at += LANES)
        store(y + at, load(y + at) * load(inverse_pivots + at));
    for (size_t at = last; at > 0;) {
        at -= LANES;
        lanes scaled = load(y + at) * load(inverse_pivots + at);
        store(y + at, FUSED(-load(multipliers + at + m), load(y + at + m), scaled));
    }
}

/* With so few columns, dgemm would spend as long copying the rows as this takes. */
static TARGET void overlap(const struct shifts *shifts, const double *rows, const double *y,
                           double *overlaps)
{
    size_t n = shifts->n, m = shifts->count, stride = padded(n);
    for (size_t j = 0; j < m; j += LANES) {
        lanes sums[OVERLAP_ROWS] = {0};
        for (size_t i = 0; i < n; i++) {
            lanes yi = load(y + i * m + j);
#pragma GCC unroll 8
            for (size_t r = 0; r < OVERLAP_ROWS; r++)
                sums[r] = FUSED(spread(rows[r * stride + i]), yi, sums[r]);
        }
#pragma GCC unroll 8
        for (size_t r = 0; r < OVERLAP_ROWS; r++)
            store(overlaps + r * m + j, sums[r]);
    }
}

static TARGET void extend_cholesky(size_t order, double *factor, const double *column,
                                   size_t stride)
{
    double *row = factor + MOST_LANES * (order * (order + 1) / 2);
    for (size_t i = 0; i <= order; factor += MOST_LANES * ++i) {
        lanes rest[MOST_LANES / LANES];
        memcpy(rest, column + i * stride, sizeof rest);
        for (size_t at = 0; at < i * MOST_LANES; at += MOST_LANES) {
#pragma GCC unroll 8
            for (size_t l = 0; l < MOST_LANES; l += LANES)
                rest[l / LANES] =
                    FUSED(-load(factor + at + l), load(row + at + l), rest[l / LANES]);
        }
#pragma GCC unroll 8
        for (size_t l = 0; l < MOST_LANES; l += LANES) {
            lanes scale = i < order ? load(factor + i * MOST_LANES + l) : spread(1);
            store(row + i * MOST_LANES + l, rest[l / LANES] * scale);
        }
    }
}

static const struct shift_kernels shift_kernels = {
    .solve = solve_shifts,
    .overlap = overlap,
    .extend_cholesky = extend_cholesky,
};
