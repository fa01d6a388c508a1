/* A layout in which a symmetric matrix of integers meets a vector in one forward pass over the part
 * below its diagonal, and the inner loops for it.
 *
 * Rows come in bands of TILE_ROWS. A band is a run of row-major tiles, from column 0 to the
 * diagonal. Tiles and vectors are padded with zeros. */
#ifndef KERNELS_TILES_H
#define KERNELS_TILES_H

#include "lib/numerics/kernels/kernels.h"

enum {
    TILE_ROWS = 8,
    TILE_WIDTH = MOST_LANES,
    TILE_SIZE = TILE_ROWS * TILE_WIDTH,
    TILES_AHEAD = 8 /* how far a product reads ahead */
};

/* Where row i starts. A band takes as much room as its rows do in a staircase. */
static inline size_t tiles_row(size_t i)
{
    return staircase_row(i - i % TILE_ROWS) + i % TILE_ROWS * TILE_WIDTH;
}

struct tile_kernels {
    /* Writes scale row[j] to a row of tiles as an integer, rounded away from 0 if dither[j], in
     * [0, 1), carries it there. Leaves the remainders in `row`, which is padded. */
    void (*round_row)(size_t count, double scale, double *row, const double *dither, int32_t *tile);

    /* y <- y + unit matrix x. Passes that alternate `upwards` share the cache. */
    void (*multiply)(size_t n, const int32_t *tiles, double unit, const double *x, double *y,
                     bool upwards);
};

#endif
