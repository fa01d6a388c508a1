#include "lib/monitor/residuals.h"

#include <lapacke.h>

#include "lib/monitor/range.h"
#include "lib/numerics/kernels/numbers.h"

#define STANDARD_LIMIT 1e50 /* in standard deviations; it keeps every product finite */

/* Below, P is the precision, and g and s are the gaps and the sensors that were seen. */
struct work {
    double *forecast; /* the mean of (y - mean y) / noise, given the past */
    double *r;
    double *pull;      /* P r */
    double *stiffness; /* the diagonal of the precision of r_s */
    double *rows;      /* gap_count x n */
};

static struct work work_of(const struct residuals *residuals, size_t n)
{
    double *scratch = residuals->scratch;
    return (struct work){scratch, scratch + n, scratch + 2 * n, scratch + 3 * n, scratch + 4 * n};
}

size_t residuals_gap_limit(size_t n)
{
    return least(n, (size_t)(8 * sqrt((double)n)));
}

static void multiply(size_t n, const double *matrix, const double *vector, double *product)
{
    cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)n, (int)n, 1, matrix, (int)n, vector, 1, 0,
                product, 1);
}

/* Sets the forecast, and r with zeros in the gaps, which it lists. */
static void standardise(struct residuals *residuals, const struct model *model,
                        const struct sensor *sensors, const double *changes, struct work work)
{
    size_t n = model->n;
    for (size_t i = 0; i < n; i++) {
        const struct marginal *marginal = &model->marginals[i];
        work.r[i] = 0;
        if (marginal->is_watched)
            work.r[i] =
                clip((sensors[i].level - marginal->mean_level) / marginal->spread, STANDARD_LIMIT);
    }
    multiply(n, model->gain, work.r, work.forecast);

    residuals->judged = residuals->gap_count = 0;
    for (size_t i = 0; i < n; i++) {
        const struct marginal *marginal = &model->marginals[i];
        work.r[i] = 0;
        if (!marginal->is_watched)
            continue;
        if (isnan(changes[i])) {
            residuals->gaps[residuals->gap_count++] = i;
        } else {
            double change = (changes[i] - marginal->mean_change) / marginal->noise;
            work.r[i] = clip(change - work.forecast[i], STANDARD_LIMIT);
            residuals->judged++;
        }
    }
}

/* With P_gg = F F^T and W = F^-1 P_g., the precision of r_s is P - W^T W, and the mean of r_g is
 * -P_gg^-1 P_gs r_s. False, with r untouched, if P_gg is not what a fit can give. */
static bool integrate_gaps(struct residuals *residuals, const struct model *model, struct work work,
                           double *log_det)
{
    size_t n = model->n, m = residuals->gap_count;
    const size_t *gaps = residuals->gaps;
    double *factor = residuals->covariance;
    for (size_t a = 0; a < m; a++) {
        cblas_dcopy((int)n, model->precision + gaps[a] * n, 1, work.rows + a * n, 1);
        for (size_t b = 0; b <= a; b++)
            factor[a * m + b] = work.rows[a * n + gaps[b]];
    }
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)m, factor, (int)m))
        return false;
    for (size_t a = 0; a < m; a++)
        *log_det -= 2 * log(factor[a * m + a]);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)m, (int)n, 1,
                factor, (int)m, work.rows, (int)n);
    if (LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)m, factor, (int)m))
        return false;
    numbers_mirror(1, m, factor);
    if (!all_within(m * m, factor, 2)) /* no variance can be above 1 */
        return false;

    for (size_t a = 0; a < m; a++) {
        for (size_t i = 0; i < n; i++)
            work.stiffness[i] -= work.rows[a * n + i] * work.rows[a * n + i];
        for (size_t b = 0; b < m; b++)
            work.r[gaps[a]] -= factor[a * m + b] * work.pull[gaps[b]];
    }
    multiply(n, model->precision, work.r, work.pull);
    return true;
}

/* Sets the pull and the stiffness, and gives the log determinant of the precision of r_s. */
static double condition(struct residuals *residuals, const struct model *model, struct work work)
{
    size_t n = model->n, m = residuals->gap_count;
    if (residuals->judged && m <= residuals_gap_limit(n)) {
        double log_det = *model->log_det;
        multiply(n, model->precision, work.r, work.pull);
        for (size_t i = 0; i < n; i++)
            work.stiffness[i] = model->precision[i * n + i];
        residuals->is_joint = m == 0 || integrate_gaps(residuals, model, work, &log_det);
        if (residuals->is_joint)
            return log_det;
    }
    residuals->is_joint = false;
    for (size_t i = 0; i < n; i++) {
        work.pull[i] = work.r[i];
        work.stiffness[i] = 1;
    }
    return 0;
}

void residuals_find(struct residuals *residuals, const struct model *model,
                    const struct sensor *sensors, const double *changes)
{
    struct work work = work_of(residuals, model->n);
    standardise(residuals, model, sensors, changes, work);
    residuals->loss = -0.5 * condition(residuals, model, work);

    for (size_t i = 0; i < model->n; i++) {
        const struct marginal *marginal = &model->marginals[i];
        residuals->alone[i] = residuals->left_out[i] = residuals->expected[i] = NAN;
        if (!marginal->is_watched)
            continue;
        double likeliest = work.r[i];
        if (!isnan(changes[i])) {
            /* The other sensors cannot add to a variance. A sensor's first change may have shown
             * its resolution since the fit. */
            double stiffness = fmax(work.stiffness[i], 1);
            double excuse = fmax(sensor_resolution(&sensors[i]) / marginal->noise, 1);
            residuals->alone[i] = work.r[i] / (excuse * marginal->widening);
            residuals->left_out[i] = work.pull[i] / (sqrt(stiffness) * excuse * marginal->widening);
            residuals->loss +=
                0.5 * (work.r[i] * work.pull[i] + log(2 * M_PI)) + log(marginal->noise);
            likeliest -= work.pull[i] / stiffness;
        }
        residuals->expected[i] = clip(
            marginal->mean_change + marginal->noise * (work.forecast[i] + likeliest), VALUE_LIMIT);
    }
}

void residuals_learn(struct residuals *residuals, const struct model *model,
                     const struct sensor *sensors, const double *changes, struct scatter *scatter)
{
    size_t n = model->n, m = residuals->gap_count;
    double *pair = residuals->scratch;
    for (size_t i = 0; i < n; i++) {
        pair[i] = isnan(changes[i]) ? residuals->expected[i] : changes[i];
        pair[n + i] = sensors[i].level;
    }
    scatter_add(scatter, pair, changes);

    for (size_t a = 0; a < m; a++)
        for (size_t b = residuals->is_joint ? 0 : a; b <= a; b++) {
            size_t i = residuals->gaps[a], j = residuals->gaps[b];
            double share = residuals->is_joint ? residuals->covariance[a * m + b] : 1;
            scatter_add_uncertainty(scatter, i, j,
                                    share * model->marginals[i].noise * model->marginals[j].noise);
        }
}
