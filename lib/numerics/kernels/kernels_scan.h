/* Scans that validate a large input. Part of kernels_body.h. */
#include <math.h>

/* Magnitudes order as their bits do, with NaN above infinity. */
INLINE lanes greater_magnitude(lanes most, lanes value)
{
    mask bits = (mask)value & INT64_MAX, greater = bits > (mask)most;
    return (lanes)((greater & bits) | (~greater & (mask)most));
}

INLINE double greatest(lanes magnitudes)
{
    double most = 0;
    for (size_t l = 0; l < LANES; l++)
        most = magnitudes[l] > most ? magnitudes[l] : isnan(magnitudes[l]) ? INFINITY : most;
    return most;
}

static TARGET double peak(size_t count, const void *values)
{
    const char *bytes = values;
    lanes most[2] = {0}, pair[2] = {0};
    for (; count >= 2 * LANES; count -= 2 * LANES, bytes += sizeof pair) {
#pragma GCC unroll 2
        for (size_t k = 0; k < 2; k++) {
            lanes value;
            memcpy(&value, bytes + k * sizeof value, sizeof value);
            most[k] = greater_magnitude(most[k], value);
        }
    }
    if (count > 0)
        memcpy(pair, bytes, count * sizeof(double));
    return greatest(greater_magnitude(greater_magnitude(most[0], pair[0]),
                                      greater_magnitude(most[1], pair[1])));
}

/* The LANES x LANES block at `block`, against the transpose of the one at `mirror`. */
INLINE lanes block_asymmetry(size_t n, const double *block, const double *mirror, lanes most)
{
#pragma GCC unroll 8
    for (size_t r = 0; r < LANES; r++) {
        lanes column;
#pragma GCC unroll 8
        for (size_t l = 0; l < LANES; l++)
            column[l] = mirror[l * n + r];
        most = greater_magnitude(most, load(block + r * n) - column);
    }
    return most;
}

enum {
    SCANNED_COLUMNS = 64 /* taken together, so that each visit to a row reads whole cache lines */
};

/* A last, partial block steps back to fit. */
static TARGET double asymmetry(size_t n, const double *matrix)
{
    size_t last = n - LANES;
    lanes most = {0};
    for (size_t first = 0; first < n; first += SCANNED_COLUMNS) {
        for (size_t top = first; top < n; top += LANES) {
            for (size_t left = first; left < first + SCANNED_COLUMNS && left <= top;
                 left += LANES) {
                size_t i = top < last ? top : last, j = left < last ? left : last;
                most = block_asymmetry(n, matrix + i * n + j, matrix + j * n + i, most);
            }
        }
    }
    return greatest(most);
}
