#include "lib/numerics/kernels/numbers.h"

#include <math.h>

enum {
    MIRROR_BAND = 8 /* rows transposed together: one cache line of each column */
};

void numbers_multiply(size_t width, size_t rows, size_t columns, size_t inner, struct factor a,
                      struct factor b, double *product)
{
    numbers_accumulate(width, rows, columns, inner, a, b, 0, product);
}

void numbers_accumulate(size_t width, size_t rows, size_t columns, size_t inner, struct factor a,
                        struct factor b, double keep, double *product)
{
    if (width == 2) {
        const double one[2] = {1, 0}, kept[2] = {keep, 0};
        cblas_zgemm(CblasRowMajor, a.form, b.form, rows, columns, inner, one, a.values, a.stride,
                    b.values, b.stride, kept, product, columns);
    } else if (rows == 1 && a.form == CblasNoTrans) {
        /* dgemm would copy b first. */
        bool plain = b.form == CblasNoTrans;
        cblas_dgemv(CblasRowMajor, plain ? CblasTrans : CblasNoTrans, plain ? inner : columns,
                    plain ? columns : inner, 1, b.values, b.stride, a.values, 1, keep, product, 1);
    } else {
        cblas_dgemm(CblasRowMajor, a.form, b.form, rows, columns, inner, 1, a.values, a.stride,
                    b.values, b.stride, keep, product, columns);
    }
}

void numbers_remove_part(size_t width, size_t count, const double *unit, double *row)
{
    if (width == 1) {
        cblas_daxpy(count, -cblas_ddot(count, unit, 1, row, 1), unit, 1, row, 1);
        return;
    }
    double part[2];
    cblas_zdotc_sub(count, unit, 1, row, 1, part);
    cblas_zaxpy(count, (double[2]){-part[0], -part[1]}, unit, 1, row, 1);
}

double numbers_weighted_squares(size_t width, size_t count, const double *weights,
                                const double *numbers)
{
    double total = 0;
    for (size_t part = 0; part < width; part++) {
#pragma omp simd reduction(+ : total)
        for (size_t i = 0; i < count; i++)
            total += weights[i] * numbers[i * width + part] * numbers[i * width + part];
    }
    return total;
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
