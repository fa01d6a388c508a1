/* The reduction works upwards from the last row. A reflector needs the matrix times a vector and
 * then changes the matrix by rank two; here one's change and the next one's product share a pass
 * over the triangle. Row i ends up as a reflector I - tau vv' on the first i coordinates: v, tau.
 */
#include "lib/spectrum/reflectors.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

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
    for (size_t i = n; i-- > 0;) {
        double *row = staircase + staircase_row(i);
        reduce_row(i, row, v, w, diagonal, beside);
        memcpy(u, row, i * sizeof *u);
        u[i] = 0;
        reflectors->kernels->sweep(i, staircase, v, w, u, product);

        /* The next change is vw' + wv' with v = u and w = tau (Au - tau (u'Au) u / 2). */
        double tau = row[i];
        memcpy(v, u, i * sizeof *v);
        memcpy(w, product, i * sizeof *w);
        cblas_dscal(i, tau, w, 1);
        cblas_daxpy(i, -tau / 2 * cblas_ddot(i, w, 1, v, 1), v, 1, w, 1);
    }
}

static void reflect(const struct reflectors *reflectors, size_t i, size_t count, double *rows)
{
    const double *v = staircase_of(reflectors) + staircase_row(i);
    for (size_t k = 0; k < count; k++)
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
