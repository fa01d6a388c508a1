#include "lib/core/term.h"

#include "lib/numerics/kernels/hermitian.h"
#include "lib/numerics/kernels/kernels.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

double values_peak(const void *values, size_t count)
{
    return kernels_available(0)->peak(count, values);
}

double values_dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void values_normalise(double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    for (size_t i = 0; i < count; i++)
        values[i] /= sum;
}

double term_peak(const struct matlunch_config *config, const struct term *term)
{
    if (term->kind == TERM_BASIS)
        return 1;
    if (term->kind == TERM_MATRIX)
        return values_peak(term->values, matrix_length(config));
    double peak = values_peak(term->values, vector_length(config));
    return peak * peak;
}

double term_along(const struct matlunch_config *config, const struct term *term, const double *u,
                  double *scratch)
{
    static const double one[2] = {1, 0};
    static const double zero[2] = {0, 0};
    int n = (int)config->n;
    bool is_complex = config->space == MATLUNCH_COMPLEX;
    if (term->kind == TERM_DYAD) {
        double overlap[2] = {0, 0};
        if (is_complex)
            cblas_zdotc_sub(n, u, 1, term->values, 1, overlap);
        else
            overlap[0] = values_dot(u, term->values, config->n);
        return values_dot(overlap, overlap, 2);
    }
    memset(scratch, 0, vector_length(config) * sizeof *scratch);
    if (is_complex)
        cblas_zhemv(CblasRowMajor, CblasLower, n, one, term->values, n, u, 1, zero, scratch, 1);
    else
        cblas_dsymv(CblasRowMajor, CblasLower, n, 1, term->values, n, u, 1, 0, scratch, 1);
    return values_dot(u, scratch, vector_length(config));
}

static bool is_within_unit(double centre, double radius)
{
    return centre - radius >= -RANGE_SLACK && centre + radius <= 1 + RANGE_SLACK;
}

/* Inside if every Gershgorin disc is; outside if a diagonal entry or the length of a row is. */
static enum range_verdict screen_square(const struct matlunch_config *config, const double *matrix)
{
    size_t length = vector_length(config);
    enum range_verdict verdict = RANGE_INSIDE;
    for (size_t i = 0; i < config->n; i++) {
        const double *row = matrix + i * length;
        double diagonal = row[i * number_length(config)];
        if (!is_within_unit(diagonal, 0) ||
            !is_within_unit(sqrt(cblas_ddot((int)length, row, 1, row, 1)), 0))
            return RANGE_OUTSIDE;
        if (verdict == RANGE_INSIDE &&
            !is_within_unit(diagonal, cblas_dasum((int)length, row, 1) - fabs(diagonal)))
            verdict = RANGE_UNDECIDED;
    }
    return verdict;
}

enum range_verdict term_screen_range(const struct matlunch_config *config, const struct term *loss)
{
    if (loss->kind == TERM_DYAD) {
        double trace = loss->scale * values_dot(loss->values, loss->values, vector_length(config));
        return is_within_unit(trace, 0) ? RANGE_INSIDE : RANGE_OUTSIDE;
    }
    if (config->space != MATLUNCH_CLASSICAL)
        return screen_square(config, loss->values);
    for (size_t i = 0; i < config->n; i++)
        if (!is_within_unit(loss->values[i], 0))
            return RANGE_OUTSIDE;
    return RANGE_INSIDE;
}

/* Whether sign * matrix + shift * I is positive definite. */
static bool is_definite(const struct matlunch_config *config, const double *matrix, double sign,
                        double shift, double *scratch)
{
    size_t length = matrix_length(config);
    for (size_t i = 0; i < length; i++)
        scratch[i] = sign * matrix[i];
    for (size_t i = 0; i < config->n; i++)
        scratch[i * (config->n + 1) * number_length(config)] += shift;
    return hermitian_is_definite(number_length(config), config->n, scratch);
}

bool term_is_in_range(const struct matlunch_config *config, const struct term *loss,
                      double *scratch)
{
    return is_definite(config, loss->values, 1, RANGE_SLACK, scratch) &&
           is_definite(config, loss->values, -1, 1 + RANGE_SLACK, scratch);
}
