#include "lib/numerics/kernels/hermitian.h"

#include <lapacke.h>

#include "lib/numerics/kernels/numbers.h"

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

size_t hermitian_work_length(size_t width, size_t n)
{
    struct workspace size = workspace_for(width, n);
    return width * size.numbers + size.reals + size.integers;
}

bool hermitian_decompose(size_t width, size_t n, double *matrix, double *values, double *work)
{
    if (!numbers_are_finite(n * n * width, matrix))
        return false;
    struct workspace size = workspace_for(width, n);
    double *reals = work + size.numbers * width;
    lapack_int *integers = (lapack_int *)(reals + size.reals), info;
    /* LAPACK reads by columns, and the transpose of a Hermitian matrix is its conjugate. */
    numbers_conjugate(width, n * n, matrix);
    if (width == 2)
        info = LAPACKE_zheevd_work(LAPACK_COL_MAJOR, 'V', 'L', n, (lapack_complex_double *)matrix,
                                   n, values, (lapack_complex_double *)work, size.numbers, reals,
                                   size.reals, integers, size.integers);
    else
        info = LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'L', n, matrix, n, values, work,
                                   size.numbers, integers, size.integers);
    return info == 0 && numbers_are_finite(n, values);
}

bool hermitian_is_definite(size_t width, size_t n, double *matrix)
{
    if (width == 2)
        return !LAPACKE_zpotrf_work(LAPACK_COL_MAJOR, 'U', n, (lapack_complex_double *)matrix, n);
    return !LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, matrix, n);
}
