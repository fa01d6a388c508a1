#include "lib/monitor/model.h"

#include <lapacke.h>
#include <string.h>

#include "lib/monitor/range.h"
#include "lib/numerics/kernels/numbers.h"

/* The ridge on a level is RIDGE n / N times the part of its sensor's noise variance that no other
 * shares. A larger one would hide the small differences between sensors that move together. */
#define RIDGE 2.5
#define LEAST_UNSHARED 0.01
#define RIDGE_FLOOR 1e-8

/* No sensor is trusted to be more accurate than this share of the spread of its level. */
#define ACCURACY 0.01

/* Correlations shrink by this share, so that duplicated sensors have a precision. They shrink more
 * with under ROWS_PER_SENSOR n rows. */
#define SHRINKAGE 1e-4
#define SCARCE_SHRINKAGE 0.1
#define ROWS_PER_SENSOR 4

/* A sensor drifts if the variance of its level is over DRIFTING times that of its noise. For each
 * spread that its level strays, its forecast errs by these shares of its noise and of its spread.
 */
#define DRIFTING 2.0
#define STRAY_NOISE 0.22
#define STRAY_SPREAD 0.03
#define TOLERANCE_LIMIT 10.0

#define WIDENING_LIMIT 2.0
#define COEFFICIENT_LIMIT 1e30

/* The correlations of a pair, with each variance raised by its sensor's resolution. */
struct correlations {
    double *yy, *ye, *ee; /* n x n */
    double *deviations;   /* n: of y */
    double *unshared;     /* n: the share of each sensor's noise that the others do not explain */
};

static double deviation(const struct scatter *scatter, size_t entry, const struct sensor *sensor)
{
    double resolution = sensor_resolution(sensor);
    double variance = fmax(scatter_covariance(scatter, entry, entry), 0);
    return clamp(sqrt(variance + resolution * resolution), SCALE_FLOOR, SCALE_LIMIT);
}

static void fit_marginals(struct model *model, const struct scatter *scatter,
                          const struct sensor *sensors, double *deviations)
{
    size_t n = model->n;
    double watched = 0;
    for (size_t i = 0; i < n; i++)
        watched += (double)model->marginals[i].is_watched;
    for (size_t i = 0; i < n; i++) {
        struct marginal *marginal = &model->marginals[i];
        if (!marginal->is_watched) {
            *marginal = (struct marginal){0};
            continue;
        }
        double rows = scatter->attendance[i].measured;
        deviations[i] = deviation(scatter, i, &sensors[i]);
        marginal->mean_change = scatter->mean[i];
        marginal->mean_level = scatter->mean[n + i];
        marginal->spread = deviation(scatter, n + i, &sensors[i]);
        marginal->widening =
            fmin(sqrt((rows + watched) / fmax(rows - 2 * watched, 1)), WIDENING_LIMIT);
    }
}

static void correlate(const struct model *model, const struct scatter *scatter,
                      struct correlations r)
{
    size_t n = model->n;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            const struct marginal *a = &model->marginals[i], *b = &model->marginals[j];
            size_t at = i * n + j;
            r.yy[at] = r.ye[at] = r.ee[at] = 0;
            if (!a->is_watched || !b->is_watched)
                continue;
            r.yy[at] = scatter_covariance(scatter, i, j) / r.deviations[i] / r.deviations[j];
            r.ye[at] = scatter_covariance(scatter, i, n + j) / r.deviations[i] / b->spread;
            r.ee[at] = scatter_covariance(scatter, n + i, n + j) / a->spread / b->spread;
        }
        r.yy[i * n + i] = r.ee[i * n + i] = 1;
    }
}

/* Regresses each y on its own level, and then what is left on all the levels, with a ridge. */
static bool fit_gain(struct model *model, struct correlations r, double rows, double *factor)
{
    size_t n = model->n;
    memcpy(factor, r.ee, n * n * sizeof(double));
    for (size_t i = 0; i < n; i++) {
        double own = r.ye[i * n + i];
        for (size_t j = 0; j < n; j++)
            model->gain[i * n + j] = r.ye[i * n + j] - own * r.ee[i * n + j];
        if (model->marginals[i].is_watched) {
            double ratio = fmin(r.deviations[i] / model->marginals[i].spread, COEFFICIENT_LIMIT);
            factor[i * n + i] +=
                RIDGE * r.unshared[i] * (double)n / rows * (1 - own * own) * ratio * ratio +
                RIDGE_FLOOR;
        }
    }
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', (int)n, (int)n, factor, (int)n, model->gain,
                           (int)n))
        return false;
    for (size_t i = 0; i < n; i++)
        model->gain[i * n + i] += r.ye[i * n + i];
    return true;
}

/* yy <- the covariance of y - gain e, in its lower triangle. It overwrites ye. */
static void subtract_explained(const struct model *model, struct correlations r)
{
    int n = (int)model->n;
    cblas_dsymm(CblasRowMajor, CblasRight, CblasLower, n, n, -0.5, r.ee, n, model->gain, n, 1, r.ye,
                n);
    cblas_dsyr2k(CblasRowMajor, CblasLower, CblasNoTrans, n, n, -1, model->gain, n, r.ye, n, 1,
                 r.yy, n);
}

/* Changes the units from those of y to those of its noise, and inverts the covariance in place. */
static bool fit_precision(struct model *model, const double *deviations, double rows)
{
    size_t n = model->n;
    double *matrix = model->precision;
    double scarcity = fmax(ROWS_PER_SENSOR * (double)n / fmax(rows, 1) - 1, 0);
    double shrinkage = SHRINKAGE + SCARCE_SHRINKAGE * scarcity;
    for (size_t i = 0; i < n; i++) {
        struct marginal *marginal = &model->marginals[i];
        double least = marginal->is_watched ? ACCURACY * marginal->spread / deviations[i] : 0;
        double noise = sqrt((fmax(matrix[i * n + i], 0) + least * least) * (1 + shrinkage));
        for (size_t j = 0; j < n; j++) {
            model->gain[i * n + j] /= noise;
            matrix[j < i ? i * n + j : j * n + i] /= noise;
        }
        matrix[i * n + i] = 1;
        if (marginal->is_watched)
            marginal->noise = clamp(noise * deviations[i], SCALE_FLOOR, SCALE_LIMIT);
    }

    /* The lower triangle by rows is the upper one by columns. */
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)n, matrix, (int)n))
        return false;
    *model->log_det = 0;
    for (size_t i = 0; i < n; i++)
        *model->log_det -= 2 * log(matrix[i * n + i]);
    if (LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)n, matrix, (int)n))
        return false;
    numbers_mirror(1, n, matrix);
    return true;
}

static bool fit_jointly(struct model *model, const struct scatter *scatter, struct correlations r,
                        double *factor)
{
    correlate(model, scatter, r);
    if (!fit_gain(model, r, *scatter->rows, factor))
        return false;
    subtract_explained(model, r);
    return fit_precision(model, r.deviations, *scatter->rows) && model_is_sound(model);
}

static void fit_independent(struct model *model, const double *deviations)
{
    size_t n = model->n;
    memset(model->gain, 0, n * n * sizeof(double));
    memset(model->precision, 0, n * n * sizeof(double));
    *model->log_det = 0;
    for (size_t i = 0; i < n; i++) {
        model->precision[i * n + i] = 1;
        if (model->marginals[i].is_watched)
            model->marginals[i].noise = deviations[i];
    }
}

void model_fit(struct model *model, const struct scatter *scatter, const struct sensor *sensors,
               double *scratch)
{
    size_t n = model->n;
    double *factor = scratch + 2 * n * n;
    struct correlations r = {
        .yy = model->precision,
        .ye = scratch,
        .ee = scratch + n * n,
        .deviations = scratch + 3 * n * n,
        .unshared = scratch + 3 * n * n + n,
    };
    fit_marginals(model, scatter, sensors, r.deviations);
    for (size_t i = 0; i < n; i++)
        r.unshared[i] = 1;
    if (fit_jointly(model, scatter, r, factor)) { /* which shows what is shared */
        for (size_t i = 0; i < n; i++)
            r.unshared[i] = clamp(1 / model->precision[i * n + i], LEAST_UNSHARED, 1);
        if (fit_jointly(model, scatter, r, factor))
            return;
    }
    fit_independent(model, r.deviations);
}

static double spread_in_noises(const struct marginal *marginal)
{
    return fmin(marginal->spread / marginal->noise, 1 / ACCURACY);
}

double marginal_drift(const struct marginal *marginal)
{
    double ratio = spread_in_noises(marginal), odds = ratio * ratio / DRIFTING;
    return odds * odds / (1 + odds * odds);
}

double marginal_tolerance(const struct marginal *marginal, double level)
{
    double distance = clip((level - marginal->mean_level) / marginal->spread, COEFFICIENT_LIMIT);
    double of_spread = STRAY_SPREAD * spread_in_noises(marginal);
    double error = STRAY_NOISE * STRAY_NOISE + of_spread * of_spread;
    double variance = 1 + marginal_drift(marginal) * error * fmax(distance * distance - 1, 0);
    return fmin(sqrt(variance), TOLERANCE_LIMIT);
}

static bool marginal_is_sound(const struct marginal *marginal)
{
    return marginal->is_watched == 0 ||
           (marginal->is_watched == 1 && fabs(marginal->mean_change) <= VALUE_LIMIT &&
            fabs(marginal->mean_level) <= VALUE_LIMIT &&
            is_within(marginal->noise, SCALE_FLOOR, SCALE_LIMIT) &&
            is_within(marginal->spread, SCALE_FLOOR, SCALE_LIMIT) &&
            is_within(marginal->widening, 1, WIDENING_LIMIT));
}

bool model_is_sound(const struct model *model)
{
    size_t n = model->n;
    for (size_t i = 0; i < n; i++)
        if (!marginal_is_sound(&model->marginals[i]))
            return false;
    return all_within(n * n, model->gain, COEFFICIENT_LIMIT) &&
           all_within(n * n, model->precision, COEFFICIENT_LIMIT) &&
           fabs(*model->log_det) <= COEFFICIENT_LIMIT;
}
