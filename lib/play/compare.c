/* Comparing. tr sqrt(sqrt(R) S sqrt(R)) is the sum of the singular values of sqrt(R) sqrt(S).
 * Taken that way it needs no root of a product's round-off, so singular sums do no harm. */
#include "lib/play/pair.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

/* Of the largest eigenvalue: the most negative one that counts as round-off in the losses. */
#define NEGATIVE_SLACK 1e-6

struct comparing {
    const struct matlunch_config *config;
    struct sum *sum;     /* for its decompositions */
    double *own, *other; /* matrices: R and S, and then their roots */
    double *product;     /* a matrix */
    double *values;      /* n */
    double *coordinates; /* k x n numbers */
};

/* Divides the matrix by its trace, which it returns. */
static double normalise(const struct matlunch_config *config, double *matrix)
{
    size_t step = config->space == MATLUNCH_CLASSICAL ? 1 : (config->n + 1) * number_length(config);
    double trace = 0;
    for (size_t i = 0; i < config->n; i++)
        trace += matrix[i * step];
    for (size_t i = 0; trace > 0 && i < matrix_length(config); i++)
        matrix[i] /= trace;
    return trace;
}

static enum matlunch_status decompose(struct comparing *comparing, const double *matrix)
{
    sum_accumulate(comparing->sum, 0,
                   &(struct term){.kind = TERM_MATRIX, .scale = 1, .values = matrix});
    return sum_diagonalise(comparing->sum);
}

/* Turns the vector so that its largest entry is real and positive. */
static void fix_phase(const struct matlunch_config *config, double *u)
{
    int n = (int)config->n;
    if (config->space != MATLUNCH_COMPLEX) {
        cblas_dscal(n, copysign(1, u[cblas_idamax(n, u, 1)]), u, 1);
        return;
    }
    const double *entry = u + 2 * cblas_izamax(n, u, 1);
    double size = hypot(entry[0], entry[1]);
    cblas_zscal(n, (double[2]){entry[0] / size, -entry[1] / size}, u, 1);
}

static enum matlunch_status write_changes(struct comparing *comparing,
                                          struct matlunch_comparison *comparison)
{
    const struct matlunch_config *config = comparing->config;
    size_t length = vector_length(config);
    for (size_t i = 0; i < matrix_length(config); i++)
        comparing->product[i] = comparing->other[i] - comparing->own[i];
    enum matlunch_status status = decompose(comparing, comparing->product);
    if (status)
        return status;
    const double *eigenvalues = sum_eigenvalues(comparing->sum);
    double *sizes = comparing->values; /* above 0 until taken */
    for (size_t i = 0; i < config->n; i++)
        sizes[i] = fabs(eigenvalues[i]) + DBL_MIN;
    for (size_t rank = 0; rank < config->k; rank++) {
        size_t index = cblas_idamax((int)config->n, sizes, 1);
        sizes[index] = 0;
        comparison->changes[rank] = eigenvalues[index];
        comparing->coordinates[rank * length + index * number_length(config)] = 1;
    }
    sum_from_eigenbasis(comparing->sum, config->k, comparing->coordinates, comparison->directions);
    for (size_t rank = 0; rank < config->k; rank++)
        fix_phase(config, comparison->directions + rank * length);
    return MATLUNCH_OK;
}

/* An eigenvalue that is only round-off counts as 0, since its root would be far above round-off. */
static enum matlunch_status take_root(struct comparing *comparing, double *matrix,
                                      struct matlunch_error *error)
{
    size_t n = comparing->config->n;
    enum matlunch_status status = decompose(comparing, matrix);
    if (status)
        return refusal_explain(error, status);
    const double *eigenvalues = sum_eigenvalues(comparing->sum);
    double peak = values_peak(eigenvalues, n);
    double noise = comparing->config->space == MATLUNCH_CLASSICAL
                       ? 0
                       : 4 * sqrt((double)n) * DBL_EPSILON * peak;
    for (size_t i = 0; i < n; i++) {
        if (eigenvalues[i] < -NEGATIVE_SLACK * peak)
            return REFUSE(
                error, MATLUNCH_INVALID,
                "cannot compare: a session's losses add up to a matrix with a negative eigenvalue");
        comparing->values[i] = eigenvalues[i] > noise ? sqrt(eigenvalues[i]) : 0;
    }
    sum_compose(comparing->sum, comparing->values, matrix);
    return MATLUNCH_OK;
}

/* Writes the singular values of the product of the roots to `values`. */
static enum matlunch_status multiply_roots(struct comparing *comparing)
{
    int n = (int)comparing->config->n, info = 0;
    const double *own = comparing->own, *other = comparing->other;
    double *product = comparing->product, *values = comparing->values;
    if (comparing->config->space == MATLUNCH_CLASSICAL) {
        for (int i = 0; i < n; i++)
            values[i] = own[i] * other[i];
    } else if (comparing->config->space == MATLUNCH_REAL) {
        cblas_dsymm(CblasRowMajor, CblasLeft, CblasLower, n, n, 1, own, n, other, n, 0, product, n);
        info = LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'N', n, n, product, n, values, NULL, 1, NULL, 1);
    } else {
        cblas_zhemm(CblasRowMajor, CblasLeft, CblasLower, n, n, (double[2]){1, 0}, own, n, other, n,
                    (double[2]){0, 0}, product, n);
        info = LAPACKE_zgesdd(LAPACK_COL_MAJOR, 'N', n, n, (lapack_complex_double *)product, n,
                              values, NULL, 1, NULL, 1);
    }
    if (info == LAPACK_WORK_MEMORY_ERROR)
        return MATLUNCH_NO_MEMORY;
    return info ? MATLUNCH_NUMERICAL : MATLUNCH_OK;
}

static enum matlunch_status compare(const struct pair *pair, struct comparing *comparing,
                                    struct matlunch_comparison *comparison,
                                    struct matlunch_error *error)
{
    const struct matlunch_config *config = comparing->config;
    sum_entries(pair->player->sum, comparing->own);
    double own_trace = normalise(config, comparing->own),
           other_trace = normalise(config, comparing->other);
    if (!(own_trace > 0 && other_trace > 0))
        return REFUSE(error, MATLUNCH_INVALID,
                      "cannot compare: %s session's sum has no positive trace; give it %s first",
                      own_trace > 0 ? "the other" : "this",
                      config->center == MATLUNCH_ON ? "two rows that differ" : "a trial");
    enum matlunch_status status = refusal_explain(error, write_changes(comparing, comparison));
    if (!status)
        status = take_root(comparing, comparing->own, error);
    if (!status)
        status = take_root(comparing, comparing->other, error);
    if (!status)
        status = refusal_explain(error, multiply_roots(comparing));
    if (status)
        return status;

    double overlap = fmin(cblas_dasum((int)config->n, comparing->values, 1), 1);
    comparison->fidelity = overlap * overlap;
    /* With a and b the roots of the total variances, the trace term is a^2 + b^2 - 2ab overlap. */
    double a = sqrt(own_trace / pair->player->ledger->mass),
           b = sqrt(other_trace / pair->other->ledger->mass);
    double frechet = values_dot(pair->shift, pair->shift, config->n) + (a - b) * (a - b) +
                     2 * a * b * (1 - overlap);
    comparison->frechet = config->center == MATLUNCH_ON ? frechet : NAN;
    return MATLUNCH_OK;
}

enum matlunch_status matlunch_compare(struct matlunch *learner, struct matlunch *other,
                                      const size_t *order, struct matlunch_comparison *comparison,
                                      struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    struct pair pair;
    enum matlunch_status status = pair_open(&pair, "compare", learner, other, order, error);
    struct comparing comparing = {.config = config, .own = pair.spare, .other = pair.sum};
    if (!status) {
        comparing.sum = sum_new(config->space, config->n);
        bool has_memory =
            comparing.sum && reserve_doubles(&comparing.product, matrix_length(config)) &&
            reserve_doubles(&comparing.values, config->n) &&
            reserve_doubles(&comparing.coordinates, config->k * vector_length(config));
        status = has_memory ? compare(&pair, &comparing, comparison, error)
                            : refusal_explain(error, MATLUNCH_NO_MEMORY);
    }
    sum_free(comparing.sum);
    free(comparing.product);
    free(comparing.values);
    free(comparing.coordinates);
    pair_close(&pair);
    return status;
}
