#include "lib/monitor/scatter.h"

#include <cblas.h>
#include <string.h>

#include "lib/monitor/range.h"

static size_t place(size_t a, size_t b)
{
    return a >= b ? a * (a + 1) / 2 + b : b * (b + 1) / 2 + a;
}

void scatter_clear(struct scatter *scatter)
{
    size_t n = scatter->n;
    *scatter->rows = 0;
    memset(scatter->attendance, 0, n * sizeof *scatter->attendance);
    memset(scatter->mean, 0, 2 * n * sizeof(double));
    memset(scatter->sum, 0, scatter_entries(n) * sizeof(double));
}

void scatter_forget(struct scatter *scatter, size_t i)
{
    size_t n = scatter->n;
    scatter->attendance[i] = (struct attendance){0};
    scatter->mean[i] = scatter->mean[n + i] = 0;
    for (size_t b = 0; b < 2 * n; b++)
        scatter->sum[place(i, b)] = scatter->sum[place(n + i, b)] = 0;
}

/* Welford's step for one entry: moves the mean, and gives the factor of the dyad. */
static double centre(double *mean, double value, double count)
{
    double deviation = value - *mean;
    *mean = clip(*mean + deviation / count, VALUE_LIMIT);
    return deviation * sqrt(1 - 1 / count);
}

void scatter_add(struct scatter *scatter, double *pair, const double *changes)
{
    size_t n = scatter->n;
    ++*scatter->rows;
    for (size_t i = 0; i < n; i++) {
        struct attendance *attendance = &scatter->attendance[i];
        if (isnan(pair[i])) {
            pair[i] = pair[n + i] = 0;
        } else {
            attendance->known++;
            attendance->measured += !isnan(changes[i]);
            pair[i] = centre(&scatter->mean[i], pair[i], attendance->known);
            pair[n + i] = centre(&scatter->mean[n + i], pair[n + i], attendance->known);
        }
        attendance->rows += attendance->known > 0;
    }
    cblas_dspr(CblasRowMajor, CblasLower, (int)(2 * n), 1, pair, 1, scatter->sum);
}

void scatter_add_uncertainty(struct scatter *scatter, size_t i, size_t j, double covariance)
{
    scatter->sum[place(i, j)] += covariance;
}

void scatter_discount(struct scatter *scatter, double keep)
{
    *scatter->rows *= keep;
    for (size_t i = 0; i < scatter->n; i++) {
        scatter->attendance[i].rows *= keep;
        scatter->attendance[i].known *= keep;
        scatter->attendance[i].measured *= keep;
    }
    for (size_t i = 0; i < scatter_entries(scatter->n); i++)
        scatter->sum[i] *= keep;
}

/* Dividing by the geometric mean of the two counts keeps the whole definite. It weakens the ties of
 * a sensor that was often unknown. */
double scatter_covariance(const struct scatter *scatter, size_t a, size_t b)
{
    size_t n = scatter->n, i = a < n ? a : a - n, j = b < n ? b : b - n;
    return scatter->sum[place(a, b)] /
           sqrt(scatter->attendance[i].known * scatter->attendance[j].known);
}

bool scatter_is_sound(const struct scatter *scatter)
{
    size_t n = scatter->n;
    for (size_t i = 0; i < n; i++) {
        const struct attendance *attendance = &scatter->attendance[i];
        if (!is_within(attendance->rows, 0, *scatter->rows) ||
            !is_within(attendance->known, 0, attendance->rows) ||
            !is_within(attendance->measured, 0, attendance->known))
            return false;
    }
    return is_count(*scatter->rows) && all_within(2 * n, scatter->mean, VALUE_LIMIT) &&
           all_within(scatter_entries(n), scatter->sum, ENTRY_LIMIT);
}
