#include "lib/spectrum/dense.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/kernels/numbers.h"

enum {
    LAPACK_BLOCK = 32,           /* columns in a block of reflectors */
    REFLECTOR_TRIANGLE = 65 * 64 /* what dormqr adds for a block's triangular factor */
};

/* The workspace of dsyevd and zheevd. Their documented minimum leaves zheevd no room to apply its
 * reflectors in blocks, and dsyevd none at small sizes. */
struct workspace {
    size_t numbers, reals, integers;
};

static struct workspace workspace_for(size_t width, size_t n)
{
    size_t for_blocks = n > LAPACK_BLOCK ? LAPACK_BLOCK * n + REFLECTOR_TRIANGLE : 0;
    size_t for_tridiagonal = 1 + 6 * n + 2 * n * n;
    return (struct workspace){
        .numbers = (width == 2 ? 2 * n + n * n : for_tridiagonal) + for_blocks,
        .reals = width == 2 ? for_tridiagonal : 0,
        .integers = 3 + 5 * n,
    };
}

size_t dense_memory(enum matlunch_space space, size_t n)
{
    size_t width = numbers_width(space);
    struct workspace work = workspace_for(width, n);
    return (n + width * (n * n + work.numbers) + work.reals) * sizeof(double) +
           work.integers * sizeof(lapack_int);
}

bool dense_init(struct dense *dense, enum matlunch_space space, size_t n)
{
    *dense = (struct dense){.n = n, .width = numbers_width(space)};
    dense->vectors = malloc(dense_memory(space, n));
    if (!dense->vectors)
        return false;
    dense->values = dense->vectors + n * n * dense->width;
    dense->work = dense->values + n;
    return true;
}

void dense_release(struct dense *dense)
{
    free(dense->vectors);
    *dense = (struct dense){0};
}

void dense_clear(struct dense *dense)
{
    size_t n = dense->n, width = dense->width;
    memset(dense->values, 0, n * sizeof(double));
    memset(dense->vectors, 0, n * n * width * sizeof(double));
    for (size_t i = 0; i < n; i++)
        dense->vectors[(i * n + i) * width] = 1;
}

bool dense_decompose(struct dense *dense)
{
    size_t n = dense->n, width = dense->width;
    if (!numbers_are_finite(n * n * width, dense->vectors))
        return false;
    struct workspace size = workspace_for(width, n);
    double *reals = dense->work + size.numbers * width;
    lapack_int *integers = (lapack_int *)(reals + size.reals), info;
    /* LAPACK reads by columns, and the transpose of a Hermitian matrix is its conjugate. */
    numbers_conjugate(width, n * n, dense->vectors);
    if (width == 2)
        info = LAPACKE_zheevd_work(LAPACK_COL_MAJOR, 'V', 'L', n,
                                   (lapack_complex_double *)dense->vectors, n, dense->values,
                                   (lapack_complex_double *)dense->work, size.numbers, reals,
                                   size.reals, integers, size.integers);
    else
        info = LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'L', n, dense->vectors, n, dense->values,
                                   dense->work, size.numbers, integers, size.integers);
    return info == 0 && numbers_are_finite(n, dense->values);
}

static struct factor eigenvectors(const struct dense *dense, enum CBLAS_TRANSPOSE form)
{
    return (struct factor){dense->vectors, dense->n, form};
}

void dense_to_eigenbasis(const struct dense *dense, size_t count, const double *vectors,
                         double *coordinates)
{
    size_t n = dense->n;
    numbers_multiply(dense->width, count, n, n, (struct factor){vectors, n, CblasNoTrans},
                     eigenvectors(dense, CblasConjTrans), coordinates);
}

void dense_from_eigenbasis(const struct dense *dense, size_t count, const double *coordinates,
                           double *vectors)
{
    size_t n = dense->n;
    numbers_multiply(dense->width, count, n, n, (struct factor){coordinates, n, CblasNoTrans},
                     eigenvectors(dense, CblasNoTrans), vectors);
}

static double squared_modulus(size_t width, const double *number)
{
    return number[0] * number[0] + (width == 2 ? number[1] * number[1] : 0);
}

void dense_weigh(struct dense *dense, const struct term *term, double *along)
{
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

void dense_compose(struct dense *dense, const double *weights, double *matrix)
{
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
