/* Row i of the triangle holds a reflector I - tau vv' on the first i coordinates: v, then tau. */
#include "lib/spectrum/reflectors.h"

#include <cblas.h>
#include <lapacke.h>

void reflectors_make(size_t n, double *matrix, double *diagonal, double *beside, double *scratch)
{
    double *tau = scratch;
    LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'U', n, matrix, n, diagonal, beside, tau, scratch + n,
                        32 * n);
    for (size_t i = 1; i < n; i++) {
        matrix[i * n + i - 1] = 1;
        matrix[i * n + i] = tau[i - 1];
    }
}

static void reflect(size_t n, const double *matrix, size_t i, size_t count, double *rows)
{
    const double *v = matrix + i * n;
    for (double *row = rows; row < rows + count * n; row += n)
        cblas_daxpy(i, -v[i] * cblas_ddot(i, v, 1, row, 1), v, 1, row, 1);
}

void reflectors_forward(size_t n, const double *matrix, size_t count, double *rows)
{
    for (size_t i = n - 1; i > 0; i--)
        reflect(n, matrix, i, count, rows);
}

void reflectors_backward(size_t n, const double *matrix, size_t count, double *rows)
{
    for (size_t i = 1; i < n; i++)
        reflect(n, matrix, i, count, rows);
}
