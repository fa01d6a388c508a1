#include "lib/sum/dense.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/eigenbasis/graded.h"
#include "lib/numerics/kernels/hermitian.h"
#include "lib/numerics/kernels/numbers.h"

static size_t dense_memory(enum matlunch_space space, size_t n)
{
    size_t width = numbers_width(space);
    return sizeof(struct dense) +
           (n + width * n * n + hermitian_work_length(width, n)) * sizeof(double);
}

struct spectrum *dense_new(struct entries *entries, size_t size)
{
    size_t n = entries->n, width = numbers_width(entries->space);
    struct dense *dense = calloc(1, size - sizeof *dense + dense_memory(entries->space, n));
    if (!dense)
        return NULL;
    double *vectors = (double *)((char *)dense + size), *values = vectors + n * n * width;
    *dense = (struct dense){{.entries = entries, .values = values}, n, width, vectors, values + n};
    return &dense->spectrum;
}

static struct spectrum *dense_create(struct entries *entries)
{
    return dense_new(entries, sizeof(struct dense));
}

static bool dense_refresh(void *self)
{
    struct dense *dense = self;
    size_t n = dense->n, width = dense->width;
    double *values = dense->spectrum.values;
    dense->spectrum.is_sharp = false;
    entries_expand(dense->spectrum.entries, dense->vectors);
    if (dense->spectrum.entries->is_zero) {
        memset(values, 0, n * sizeof *values);
        for (size_t i = 0; i < n; i++)
            dense->vectors[(i * n + i) * width] = 1;
        return true;
    }
    return hermitian_decompose(width, n, dense->vectors, values, dense->work);
}

static bool dense_follow(void *self, double keep, const struct term *term)
{
    struct dense *dense = self;
    cblas_dscal(dense->n, keep, dense->spectrum.values, 1);
    return term->scale == 0;
}

static bool dense_sharpen(void *self)
{
    struct dense *dense = self;
    dense->spectrum.is_sharp =
        graded_decompose(dense->width, dense->n, entries_packed(dense->spectrum.entries),
                         dense->spectrum.values, dense->vectors, dense->work);
    return dense->spectrum.is_sharp;
}

static struct factor eigenvectors(const struct dense *dense, enum CBLAS_TRANSPOSE form)
{
    return (struct factor){dense->vectors, dense->n, form};
}

static void dense_to_eigenbasis(void *self, size_t count, const double *vectors,
                                double *coordinates)
{
    struct dense *dense = self;
    size_t n = dense->n;
    numbers_multiply(dense->width, count, n, n, (struct factor){vectors, n, CblasNoTrans},
                     eigenvectors(dense, CblasConjTrans), coordinates);
}

static void dense_from_eigenbasis(void *self, size_t count, const double *coordinates,
                                  double *vectors)
{
    struct dense *dense = self;
    size_t n = dense->n;
    numbers_multiply(dense->width, count, n, n, (struct factor){coordinates, n, CblasNoTrans},
                     eigenvectors(dense, CblasNoTrans), vectors);
}

static double squared_modulus(size_t width, const double *number)
{
    return number[0] * number[0] + (width == 2 ? number[1] * number[1] : 0);
}

static void dense_weigh(void *self, const struct term *term, double *along)
{
    struct dense *dense = self;
    size_t n = dense->n, width = dense->width, row = n * width;
    if (term->kind == TERM_BASIS) {
        for (size_t i = 0; i < n; i++)
            along[i] = squared_modulus(width, dense->vectors + i * row + term->index * width);
    } else if (term->kind == TERM_DYAD) {
        dense_to_eigenbasis(dense, 1, term->values, dense->work);
        for (size_t i = 0; i < n; i++)
            along[i] = squared_modulus(width, dense->work + i * width);
    } else {
        /* Row i of the product is X u_i. */
        numbers_multiply(width, n, n, n, eigenvectors(dense, CblasNoTrans),
                         (struct factor){term->values, n, CblasTrans}, dense->work);
        for (size_t i = 0; i < n; i++)
            along[i] = cblas_ddot(row, dense->vectors + i * row, 1, dense->work + i * row, 1);
    }
}

static void dense_weigh_rows(void *self, size_t rows, const double *values, const double *costs,
                             double *totals)
{
    struct dense *dense = self;
    size_t n = dense->n, width = dense->width;
    for (size_t first = 0; first < rows; first += n) {
        size_t count = least(n, rows - first);
        dense_to_eigenbasis(dense, count, values + first * n * width, dense->work);
        for (size_t b = 0; b < count; b++)
            totals[first + b] =
                numbers_weighted_squares(width, n, costs, dense->work + b * n * width);
    }
}

static void dense_compose(void *self, const double *weights, double *matrix)
{
    struct dense *dense = self;
    size_t n = dense->n, width = dense->width, row = n * width;
    double *roots = dense->work; /* row i is sqrt(w_i) u_i* */
    for (size_t i = 0; i < n; i++) {
        double root = sqrt(weights[i]);
#pragma omp simd
        for (size_t j = 0; j < row; j++)
            roots[i * row + j] = root * dense->vectors[i * row + j];
    }
    numbers_conjugate(width, n * n, roots);
    if (width == 2)
        cblas_zherk(CblasRowMajor, CblasLower, CblasConjTrans, n, n, 1, roots, n, 0, matrix, n);
    else
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, n, n, 1, roots, n, 0, matrix, n);
    numbers_mirror(width, n, matrix);
}

const struct backend dense_backend = {
    .memory = dense_memory,
    .create = dense_create,
    .destroy = free,
    .refresh = dense_refresh,
    .follow = dense_follow,
    .sharpen = dense_sharpen,
    .weigh = dense_weigh,
    .weigh_rows = dense_weigh_rows,
    .to_eigenbasis = dense_to_eigenbasis,
    .from_eigenbasis = dense_from_eigenbasis,
    .compose = dense_compose,
};
