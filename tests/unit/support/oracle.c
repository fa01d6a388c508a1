#include "tests/unit/support/oracle.h"

#include <complex.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/support/check.h"

size_t oracle_width(enum matlunch_space space)
{
    return space == MATLUNCH_COMPLEX ? 2 : 1;
}

static double complex number_at(size_t width, const double *numbers, size_t i)
{
    return width == 2 ? numbers[2 * i] + numbers[2 * i + 1] * I : numbers[i];
}

void oracle_add_dyad(enum matlunch_space space, size_t n, double keep, double scale,
                     const double *x, double *matrix)
{
    size_t width = oracle_width(space);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            double complex entry = keep * number_at(width, matrix, i * n + j) +
                                   scale * number_at(width, x, i) * conj(number_at(width, x, j));
            matrix[(i * n + j) * width] = matrix[(j * n + i) * width] = creal(entry);
            if (width == 2 && i != j) {
                matrix[(i * n + j) * 2 + 1] = cimag(entry);
                matrix[(j * n + i) * 2 + 1] = -cimag(entry);
            }
        }
    }
}

void oracle_eigen(enum matlunch_space space, size_t n, const double *matrix, double *values,
                  double *vectors)
{
    size_t width = oracle_width(space);
    double *columns = doubles(n * n * width);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            memcpy(columns + (j * n + i) * width, matrix + (i * n + j) * width,
                   width * sizeof *matrix);
    char job = vectors ? 'V' : 'N';
    if (space == MATLUNCH_COMPLEX)
        assert_int_equal(LAPACKE_zheevd(LAPACK_COL_MAJOR, job, 'L', n, (void *)columns, n, values),
                         0);
    else
        assert_int_equal(LAPACKE_dsyevd(LAPACK_COL_MAJOR, job, 'L', n, columns, n, values), 0);
    if (vectors)
        memcpy(vectors, columns, n * n * width * sizeof *vectors);
    free(columns);
}

void oracle_compose(enum matlunch_space space, size_t n, const double *values,
                    const double *vectors, double *matrix)
{
    size_t row = n * oracle_width(space);
    memset(matrix, 0, n * row * sizeof *matrix);
    for (size_t i = 0; i < n; i++)
        oracle_add_dyad(space, n, 1, values[i], vectors + i * row, matrix);
}

double oracle_quadratic(enum matlunch_space space, size_t n, const double *matrix, const double *x)
{
    size_t width = oracle_width(space);
    double total = 0;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            total += creal(conj(number_at(width, x, i)) * number_at(width, matrix, i * n + j) *
                           number_at(width, x, j));
    return total;
}
