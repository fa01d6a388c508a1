/* The reduction works upwards from the last row. A reflector needs the matrix times a vector and
 * then changes the matrix by rank two; here one's change and the next one's product share a pass
 * over the triangle. Row i ends up as a reflector I - tau vv' on the first i coordinates: v, tau.
 */
#include "lib/numerics/eigenbasis/reflectors.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdbool.h>
#include <string.h>

#include "lib/numerics/kernels/numbers.h"

enum {
    WORK_VECTORS = 4
};

size_t reflectors_length(size_t n)
{
    return MOST_LANES + staircase_row(padded(n)) + WORK_VECTORS * padded(n);
}

static double *staircase_of(const struct reflectors *reflectors)
{
    size_t astray = (uintptr_t)reflectors->memory / sizeof(double) % MOST_LANES;
    return reflectors->memory + (MOST_LANES - astray);
}

static void lay_out(size_t n, const double *packed, double *staircase)
{
    size_t last_step = staircase_row(padded(n) - MOST_LANES);
    memset(staircase + last_step, 0, (staircase_row(padded(n)) - last_step) * sizeof *staircase);
    for (size_t i = 0; i < n; packed += ++i) {
        memcpy(staircase + staircase_row(i), packed, (i + 1) * sizeof *packed);
        for (size_t j = i - i % MOST_LANES; j < i; j++)
            staircase[staircase_row(j) + i] = packed[j];
    }
}

/* Brings row i up to date, and turns it into the reflector that clears it. */
static void reduce_row(size_t i, double *row, double *v, double *w, double *diagonal,
                       double *beside)
{
    double v_i = v[i], w_i = w[i];
    cblas_daxpy(i + 1, -v_i, w, 1, row, 1);
    cblas_daxpy(i + 1, -w_i, v, 1, row, 1);
    v[i] = w[i] = 0;
    diagonal[i] = row[i];
    if (i == 0)
        return;
    beside[i - 1] = row[i - 1];
    LAPACKE_dlarfg_work(i, &beside[i - 1], row, 1, &row[i]);
    row[i - 1] = 1;
}

void reflectors_make(const struct reflectors *reflectors, const double *packed, double *diagonal,
                     double *beside)
{
    size_t n = reflectors->n, room = padded(n);
    double *staircase = staircase_of(reflectors), *v = staircase + staircase_row(room);
    double *w = v + room, *u = w + room, *product = u + room;
    lay_out(n, packed, staircase);
    memset(v, 0, WORK_VECTORS * room * sizeof *v);
    bool has_change = false;
    for (size_t i = n; i-- > 0;) {
        double *row = staircase + staircase_row(i);
        reduce_row(i, row, v, w, diagonal, beside);
        memcpy(u, row, i * sizeof *u);
        u[i] = 0;
        /* A row that is already clear needs no pass, so a zero or diagonal matrix costs O(n^2). */
        double tau = row[i];
        if (has_change || tau != 0)
            reflectors->kernels->sweep(i, staircase, v, w, u, product);
        has_change = tau != 0;

        /* The next change is vw' + wv' with v = u and w = tau (Au - tau (u'Au) u / 2). */
        memcpy(v, u, i * sizeof *v);
        memcpy(w, product, i * sizeof *w);
        cblas_dscal(i, tau, w, 1);
        cblas_daxpy(i, -tau / 2 * cblas_ddot(i, w, 1, v, 1), v, 1, w, 1);
    }
}

static void reflect(const struct reflectors *reflectors, size_t i, size_t count, double *rows)
{
    const double *v = staircase_of(reflectors) + staircase_row(i);
    for (size_t k = 0; v[i] != 0 && k < count; k++)
        reflectors->kernels->reflect(i, v, v[i], rows + k * reflectors->n);
}

void reflectors_forward(const struct reflectors *reflectors, size_t count, double *rows)
{
    for (size_t i = reflectors->n - 1; i > 1; i--)
        reflect(reflectors, i, count, rows);
}

void reflectors_backward(const struct reflectors *reflectors, size_t count, double *rows)
{
    for (size_t i = 2; i < reflectors->n; i++)
        reflect(reflectors, i, count, rows);
}

/* Read by columns, the rows of the staircase are the reflectors that dsytrd leaves above the
 * diagonal. The work is cut into the staircase, a square for LAPACK, two vectors and integers. */
bool reflectors_decompose(const struct reflectors *reflectors, const double *packed, double *values,
                          double *vectors)
{
    size_t n = reflectors->n, room = n * n + 4 * n + 1;
    double *square = reflectors->memory + n * n, *beside = square + room, *taus = beside + n;
    reflectors_make(reflectors, packed, values, beside);
    if (!numbers_are_finite(n, values) || !numbers_are_finite(n - 1, beside) ||
        LAPACKE_dstedc_work(LAPACK_COL_MAJOR, 'I', n, values, beside, vectors, n, square, room,
                            (lapack_int *)(taus + n), 5 * n + 3))
        return false;
    for (size_t i = 1; i < n; i++) {
        const double *row = staircase_of(reflectors) + staircase_row(i);
        memcpy(square + i * n, row, i * sizeof *row);
        taus[i - 1] = row[i];
    }
    return !LAPACKE_dormtr_work(LAPACK_COL_MAJOR, 'L', 'U', 'N', n, n, square, n, taus, vectors, n,
                                reflectors->memory, n * n) &&
           numbers_are_finite(n, values);
}
