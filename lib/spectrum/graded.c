/* C = GG' by Cholesky's method, which is indifferent to scaling. C's eigenvectors are then G's left
 * singular vectors. Taking the largest pivot first puts G's columns in falling order of size, and
 * in that order the singular value decomposition keeps the small ones apart from the large. */
#include "lib/spectrum/graded.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>

static double entry(const double *triangle, size_t i, size_t j)
{
    return i < j ? triangle[j * (j + 1) / 2 + i] : triangle[i * (i + 1) / 2 + j];
}

bool graded_applies(size_t n, const double *triangle)
{
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < n; i++) {
        double diagonal = entry(triangle, i, i);
        least = diagonal > 0 ? fmin(least, diagonal) : least;
        most = fmax(most, diagonal);
    }
    return least < GRADED_SHARE * most;
}

/* Writes G by columns, and returns their number. `left` is the diagonal that they leave
 * unexplained. Unlike in dpstrf, a row is done when that is round-off of its own entry, not of the
 * largest. No row may explain more than it has left, which bounds G if C is slightly indefinite. */
static size_t factorise(size_t n, const double *triangle, double *factor, double *left)
{
    double round_off = 4 * (double)n * DBL_EPSILON;
    for (size_t i = 0; i < n; i++)
        left[i] = fmax(entry(triangle, i, i), 0);
    for (size_t rank = 0; rank < n; rank++) {
        size_t pivot = cblas_idamax(n, left, 1);
        double *column = factor + rank * n, root = sqrt(left[pivot]);
        if (root == 0)
            return rank;
        for (size_t i = 0; i < n; i++)
            column[i] = entry(triangle, i, pivot);
        cblas_dgemv(CblasColMajor, CblasNoTrans, n, rank, -1, factor, n, factor + pivot, n, 1,
                    column, 1);
        for (size_t i = 0; i < n; i++) {
            column[i] = copysign(fmin(fabs(column[i]) / root, sqrt(left[i])), column[i]);
            left[i] -= column[i] * column[i];
            if (i == pivot || left[i] <= round_off * fabs(entry(triangle, i, i)))
                left[i] = 0;
        }
    }
    return n;
}

bool graded_decompose(struct dense *dense, const double *triangle)
{
    size_t n = dense->n;
    double *factor = dense->work, *values = dense->values;
    size_t rank = factorise(n, triangle, factor, values);
    if (LAPACKE_dgesvd_work(LAPACK_COL_MAJOR, 'A', 'N', n, rank, factor, n, values, dense->vectors,
                            n, NULL, 1, factor + n * n, n * n + 6 * n))
        return false;
    for (size_t i = 0; i < n; i++)
        values[i] = i < rank ? values[i] * values[i] : 0;
    for (size_t i = 0, j = n - 1; i < j; i++, j--) {
        cblas_dswap(1, values + i, 1, values + j, 1);
        cblas_dswap(n, dense->vectors + i * n, 1, dense->vectors + j * n, 1);
    }
    return true;
}
