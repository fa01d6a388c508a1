/* Compiled for each instruction set, as part of lib/numerics/kernels/kernels_body.h. */
#include "lib/numerics/kernels/tiles.h"

typedef int32_t integers __attribute__((vector_size(LANES * sizeof(int32_t))));

INLINE lanes widen(const int32_t *from)
{
    lanes value;
#pragma GCC unroll 8
    for (size_t l = 0; l < LANES; l++)
        value[l] = from[l];
    return value;
}

static TARGET void round_row(size_t count, double scale, double *row, const double *dither,
                             int32_t *tile)
{
    for (size_t j = 0; j < count; j += TILE_WIDTH, tile += TILE_SIZE) {
#pragma GCC unroll 8
        for (size_t l = 0; l < TILE_WIDTH; l += LANES) {
            lanes scaled = scale * load(row + j + l);
            lanes outward = (lanes)(((mask)scaled & INT64_MIN) | (mask)load(dither + j + l));
            integers whole = __builtin_convertvector(scaled + outward, integers);
            memcpy(tile + l, &whole, sizeof whole);
            store(row + j + l, scaled - widen(tile + l));
        }
    }
}

static TARGET void multiply_tiles(size_t n, const int32_t *tiles, double unit, const double *x,
                                  double *y, bool upwards)
{
    for (size_t done = 0; done < n; done += TILE_ROWS) {
        size_t i = upwards ? padded(n) - TILE_ROWS - done : done;
        const int32_t *tile = tiles + tiles_row(i);
        lanes rows[TILE_ROWS] = {0}, scaled[TILE_ROWS];
#pragma GCC unroll 8
        for (size_t r = 0; r < TILE_ROWS; r++)
            scaled[r] = spread(unit * x[i + r]);
        for (size_t j = 0; j <= i; j += TILE_WIDTH, tile += TILE_SIZE) {
#pragma GCC unroll 8
            for (size_t r = 0; r < TILE_ROWS; r += 2)
                __builtin_prefetch(tile + TILES_AHEAD * TILE_SIZE + r * TILE_WIDTH);
#pragma GCC unroll 8
            for (size_t l = 0; l < TILE_WIDTH; l += LANES) {
                lanes columns = load(y + j + l), xj = load(x + j + l);
#pragma GCC unroll 8
                for (size_t r = 0; r < TILE_ROWS; r++) {
                    lanes entries = widen(tile + r * TILE_WIDTH + l);
                    rows[r] = FUSED(entries, xj, rows[r]);
                    columns = FUSED(entries, scaled[r], columns);
                }
                store(y + j + l, columns);
            }
        }
#pragma GCC unroll 8
        for (size_t r = 0; r < TILE_ROWS; r++)
            y[i + r] += unit * across(rows[r]);
    }
}

static const struct tile_kernels tile_kernels = {
    .round_row = round_row,
    .multiply = multiply_tiles,
};
