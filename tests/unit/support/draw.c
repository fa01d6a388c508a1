#include "tests/unit/support/draw.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

#include "tests/unit/support/check.h"
#include "tests/unit/support/oracle.h"

/* The high bits of Knuth's 64-bit linear congruential generator, stirred once. */
double draw_uniform(struct draw *draw)
{
    draw->state = draw->state * 6364136223846793005U + 1442695040888963407U;
    uint64_t bits = (draw->state ^ draw->state >> 32) * 6364136223846793005U;
    return ((double)(bits >> 12) + 0.5) * 0x1p-52;
}

size_t draw_below(struct draw *draw, size_t limit)
{
    return (size_t)(draw_uniform(draw) * (double)limit);
}

double draw_normal(struct draw *draw)
{
    double radius = sqrt(-2 * log(draw_uniform(draw)));
    return radius * cos(2 * M_PI * draw_uniform(draw));
}

void draw_normals(struct draw *draw, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = draw_normal(draw);
}

static void normalise(size_t count, double *vector)
{
    cblas_dscal(count, 1 / cblas_dnrm2(count, vector, 1), vector, 1);
}

void draw_unit(struct draw *draw, size_t count, double *vector)
{
    draw_normals(draw, count, vector);
    normalise(count, vector);
}

void draw_rotation(struct draw *draw, enum matlunch_space space, size_t n, double *matrix)
{
    double *tau = doubles(2 * n);
    draw_normals(draw, n * n * oracle_width(space), matrix);
    if (space == MATLUNCH_COMPLEX) {
        assert_int_equal(LAPACKE_zgeqrf(LAPACK_COL_MAJOR, n, n, (void *)matrix, n, (void *)tau), 0);
        assert_int_equal(LAPACKE_zungqr(LAPACK_COL_MAJOR, n, n, n, (void *)matrix, n, (void *)tau),
                         0);
    } else {
        assert_int_equal(LAPACKE_dgeqrf(LAPACK_COL_MAJOR, n, n, matrix, n, tau), 0);
        assert_int_equal(LAPACKE_dorgqr(LAPACK_COL_MAJOR, n, n, n, matrix, n, tau), 0);
    }
    free(tau);
}

void draw_hermitian(struct draw *draw, enum matlunch_space space, size_t n, double low, double high,
                    double *matrix)
{
    double *values = space == MATLUNCH_CLASSICAL ? matrix : doubles(n);
    for (size_t i = 0; i < n; i++)
        values[i] = low + (high - low) * draw_uniform(draw);
    if (space == MATLUNCH_CLASSICAL)
        return;
    double *vectors = doubles(n * n * oracle_width(space));
    draw_rotation(draw, space, n, vectors);
    oracle_compose(space, n, values, vectors, matrix);
    free(vectors);
    free(values);
}

/* The spread of coordinate i, in streams whose coordinates are independent. */
static double spread(enum stream stream, size_t i, size_t n)
{
    switch (stream) {
    case STREAM_ISOTROPIC:
        return 1;
    case STREAM_DECAYING:
        return 1 / ((double)i + 1);
    case STREAM_NEARLY_REPEATED:
        return 1e-7;
    case STREAM_GRADED:
        return pow(1e-10, (double)i / (double)(n - 1));
    default:
        return 0;
    }
}

double *draw_stream(struct draw *draw, enum stream stream, enum matlunch_space space, size_t n,
                    size_t count)
{
    size_t width = oracle_width(space), row = n * width;
    double *rows = doubles(count * row), *frame = doubles(n * row);
    draw_rotation(draw, space, n, frame);
    for (size_t t = 0; t < count; t++) {
        double *x = rows + t * row;
        for (size_t i = 0; i < row; i++)
            x[i] = spread(stream, i / width, n) * draw_normal(draw);
        if (stream == STREAM_REPEATED || stream == STREAM_NEARLY_REPEATED)
            cblas_daxpy(row, 1, frame, 1, x, 1);
        else if (stream == STREAM_BASIS)
            x[draw_below(draw, n) * width] = 1;
        else if (stream == STREAM_ROUND_ROBIN)
            cblas_daxpy(row, 1, frame + t % n * row, 1, x, 1);
        else if (stream == STREAM_LOW_RANK)
            for (size_t k = 0; k < 3 && k < n; k++)
                cblas_daxpy(row, draw_normal(draw), frame + k * row, 1, x, 1);
        normalise(row, x);
    }
    free(frame);
    return rows;
}
