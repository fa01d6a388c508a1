/* With z = x - mean, the contributions are N z_i v_i, where (C + diag(ridge)) v = z.
 *
 * The ridge keeps collinear and constant features finite. Each feature's is in proportion to that
 * feature's own size, and a Cholesky factorisation is indifferent to scaling, so units drop out.
 *
 * The factor follows C by rank-one updates. Those cannot follow the ridge, which drifts, so a solve
 * corrects for the drift: the answer does not depend on when the factor was made. */
#include "lib/fields/distance.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

#define RIDGE_SHARE 1e-11     /* of a feature's scatter: well above the round-off in C */
#define LEAST_RIDGE 1e-290    /* for a feature that has only ever been 0 */
#define DEVIATION_LIMIT 1e12  /* in standard deviations: what a constant that moves counts as */
#define DRIFT_LIMIT 0.25      /* of the ridge; each correction gains at least this factor */
#define SOLVE_TOLERANCE 1e-10 /* of the squared distance */

enum {
    CORRECTION_LIMIT = 24,
    LEAST_LIFETIME = 256, /* in updates; n if that is more, so that factorising costs O(n^2) each */
    VECTORS = 6,
};

struct distance {
    size_t updates_left; /* 0 when the factor is stale */
    size_t patience;     /* updates that it will still follow if no distance is asked for */
    double share;        /* RIDGE_SHARE, unless C needed more to be definite */
    double *scatter;     /* the diagonal of C */
    double *ridge;       /* the one in the factor */
    double *drift;       /* that, less the ridge that is due now */
    double *deviation;
    double *correction;
    double *solution;
    double *factor; /* lower triangular, by columns */
    double storage[];
};

size_t distance_memory(size_t n)
{
    return sizeof(struct distance) + (n + VECTORS) * n * sizeof(double);
}

static struct distance *distance_new(size_t n)
{
    struct distance *cache = calloc(1, distance_memory(n));
    if (!cache)
        return NULL;
    double **parts[VECTORS + 1] = {&cache->scatter,   &cache->ridge,      &cache->drift,
                                   &cache->deviation, &cache->correction, &cache->solution,
                                   &cache->factor};
    for (size_t i = 0; i <= VECTORS; i++)
        *parts[i] = cache->storage + i * n;
    return cache;
}

void distance_free(struct distance *distance)
{
    free(distance);
}

/* No feature is known more finely than its last bit. */
static double due_ridge(const struct matlunch *learner, size_t i)
{
    const struct distance *cache = learner->distance;
    double grain = DBL_EPSILON * learner->side[i];
    return cache->share * cache->scatter[i] + learner->ledger.mass * grain * grain + LEAST_RIDGE;
}

static bool factorise_with(struct matlunch *learner, double share)
{
    struct distance *cache = learner->distance;
    size_t n = learner->config.n;
    cache->share = share;
    sum_entries(learner->sum, cache->factor);
    for (size_t i = 0; i < n; i++) {
        cache->scatter[i] = fmax(cache->factor[i * n + i], 0);
        cache->ridge[i] = due_ridge(learner, i);
        cache->drift[i] = 0;
        cache->factor[i * n + i] = cache->scatter[i] + cache->ridge[i];
    }
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)n, cache->factor, (int)n) == 0;
}

static bool factorise(struct matlunch *learner)
{
    size_t n = learner->config.n;
    bool definite = factorise_with(learner, RIDGE_SHARE) ||
                    factorise_with(learner, 1e3 * RIDGE_SHARE) ||
                    factorise_with(learner, 1e6 * RIDGE_SHARE);
    size_t lifetime = n > LEAST_LIFETIME ? n : LEAST_LIFETIME;
    learner->distance->updates_left = definite ? lifetime : 0;
    return definite;
}

/* Measures the drift, and says whether the factor will still do. */
static bool factor_serves(const struct matlunch *learner)
{
    struct distance *cache = learner->distance;
    if (!cache->updates_left)
        return false;
    for (size_t i = 0; i < learner->config.n; i++) {
        cache->drift[i] = cache->ridge[i] - due_ridge(learner, i);
        if (!(fabs(cache->drift[i]) <= DRIFT_LIMIT * cache->ridge[i]))
            return false;
    }
    return true;
}

/* With A the matrix that was factorised, v is the sum over j of (A^-1 drift)^j A^-1 z. */
static void solve(struct distance *cache, size_t n)
{
    double *term = cache->correction;
    for (size_t i = 0; i < n; i++) {
        term[i] = cache->deviation[i];
        cache->solution[i] = 0;
    }
    for (int j = 0; j < CORRECTION_LIMIT; j++) {
        cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)n, cache->factor,
                    (int)n, term, 1);
        cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, (int)n, cache->factor,
                    (int)n, term, 1);
        double change = 0;
        for (size_t i = 0; i < n; i++) {
            cache->solution[i] += term[i];
            change += fabs(cache->deviation[i] * term[i]);
            term[i] *= cache->drift[i];
        }
        if (change <= SOLVE_TOLERANCE * values_dot(cache->deviation, cache->solution, n) ||
            values_peak(term, n) == 0)
            return;
    }
}

/* Leaves the contributions in `solution`, and returns their sum, or NaN on failure. */
static double squared_distance(struct matlunch *learner, const double *deviation)
{
    struct distance *cache = learner->distance;
    size_t n = learner->config.n;
    double mass = learner->ledger.mass;
    if (!factor_serves(learner) && !factorise(learner))
        return NAN;
    /* Following that many costs about as much as factorising again. */
    cache->patience = 2 + n / 32;
    for (size_t i = 0; i < n; i++) {
        double limit = DEVIATION_LIMIT * sqrt((cache->scatter[i] + due_ridge(learner, i)) / mass);
        cache->deviation[i] = copysign(fmin(fabs(deviation[i]), limit), deviation[i]);
    }
    solve(cache, n);
    double sum = 0;
    for (size_t i = 0; i < n; i++) {
        cache->solution[i] *= mass * cache->deviation[i];
        sum += cache->solution[i];
    }
    return sum;
}

enum matlunch_status distance_report(struct matlunch *learner, const double *deviation,
                                     const struct matlunch_report *report,
                                     struct matlunch_error *error)
{
    if (!report->fields[MATLUNCH_DISTANCE] && !report->fields[MATLUNCH_CONTRIBUTIONS])
        return MATLUNCH_OK;
    size_t n = learner->config.n;
    bool known = learner->ledger.t > n;
    double distance = NAN;
    if (known) {
        if (!learner->distance)
            learner->distance = distance_new(n);
        if (!learner->distance)
            return refusal_explain(error, MATLUNCH_NO_MEMORY);
        double square = squared_distance(learner, deviation);
        if (!isfinite(square))
            return REFUSE(error, MATLUNCH_NUMERICAL,
                          "the covariance cannot be inverted; leave distance and contributions "
                          "out of want");
        distance = sqrt(fmax(square, 0));
    }
    if (report->fields[MATLUNCH_DISTANCE])
        *report->fields[MATLUNCH_DISTANCE] = distance;
    if (report->fields[MATLUNCH_CONTRIBUTIONS])
        for (size_t i = 0; i < n; i++)
            report->fields[MATLUNCH_CONTRIBUTIONS][i] =
                known ? learner->distance->solution[i] : NAN;
    return MATLUNCH_OK;
}

/* LL' <- keep LL' + xx', by rotating x into each column in turn. x is used up. */
static void update_factor(double *factor, size_t n, double keep, double *x)
{
    double shrink = sqrt(keep);
    for (size_t j = 0; j < n; j++) {
        double *column = factor + j * n;
        double pivot = hypot(shrink * column[j], x[j]);
        double cosine = shrink * column[j] / pivot;
        double sine = x[j] / pivot;
        column[j] = pivot;
#pragma omp simd
        for (size_t i = j + 1; i < n; i++) {
            double kept = shrink * column[i];
            column[i] = cosine * kept + sine * x[i];
            x[i] = cosine * x[i] - sine * kept;
        }
    }
}

void distance_follow(struct matlunch *learner, const struct term *increment)
{
    struct distance *cache = learner->distance;
    if (!cache)
        return;
    cache->updates_left = cache->patience && cache->updates_left ? cache->updates_left - 1 : 0;
    if (!cache->updates_left)
        return;
    cache->patience--;
    double *x = cache->correction;
    double root = sqrt(increment->scale);
    for (size_t i = 0; i < learner->config.n; i++) {
        x[i] = root * increment->values[i];
        cache->scatter[i] = learner->keep * cache->scatter[i] + x[i] * x[i];
        cache->ridge[i] *= learner->keep;
    }
    update_factor(cache->factor, learner->config.n, learner->keep, x);
}
