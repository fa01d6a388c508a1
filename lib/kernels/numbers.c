#include "lib/kernels/numbers.h"

#include <math.h>

enum {
    MIRROR_BAND = 8 /* rows transposed together: one cache line of each column */
};

void numbers_multiply(size_t width, size_t rows, size_t columns, size_t inner, struct factor a,
                      struct factor b, double *product)
{
    if (width == 2) {
        const double one[2] = {1, 0}, zero[2] = {0, 0};
        cblas_zgemm(CblasRowMajor, a.form, b.form, rows, columns, inner, one, a.values, a.stride,
                    b.values, b.stride, zero, product, columns);
    } else if (rows == 1 && a.form == CblasNoTrans) {
        /* dgemm would copy b first. */
        bool plain = b.form == CblasNoTrans;
        cblas_dgemv(CblasRowMajor, plain ? CblasTrans : CblasNoTrans, plain ? inner : columns,
                    plain ? columns : inner, 1, b.values, b.stride, a.values, 1, 0, product, 1);
    } else {
        cblas_dgemm(CblasRowMajor, a.form, b.form, rows, columns, inner, 1, a.values, a.stride,
                    b.values, b.stride, 0, product, columns);
    }
}

void numbers_conjugate(size_t width, size_t count, double *numbers)
{
    if (width == 2)
        for (size_t i = 0; i < count; i++)
            numbers[2 * i + 1] = -numbers[2 * i + 1];
}

void numbers_mirror(size_t width, size_t n, double *matrix)
{
    for (size_t first = 0; first < n; first += MIRROR_BAND) {
        size_t end = least(first + MIRROR_BAND, n);
        for (size_t j = 0; j < end; j++) {
            for (size_t i = j < first ? first : j; i < end; i++) {
                const double *below = matrix + (i * n + j) * width;
                double *above = matrix + (j * n + i) * width;
                above[0] = below[0];
                if (width == 2)
                    above[1] = i == j ? 0 : -below[1];
            }
        }
    }
}

bool numbers_are_finite(size_t doubles, const double *values)
{
    double poison = 0;
#pragma omp simd reduction(+ : poison)
    for (size_t i = 0; i < doubles; i++)
        poison += 0 * values[i];
    return !isnan(poison);
}
