#include "lib/numerics/krylov/lanczos.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "lib/numerics/kernels/kernels.h"
#include "lib/numerics/kernels/numbers.h"

enum {
    MOST_VECTORS_KEPT = 384,
    ROTATING = 3, /* vectors past those kept: the recurrence needs no more */
};

static const double decay_tolerance = 1e-6;

struct lanczos {
    size_t n, steps;
    struct linear_map map;
    double *basis;        /* rows of padded(n) */
    double *alpha, *beta; /* T: beta[k] joins k and k + 1 */
    double norm;          /* at least T's */
    double floor;         /* just below T's spectrum, after lanczos_least */

    double *diagonal, *beside; /* for LAPACK to overwrite */
    double *coefficients, *eigenvectors, *work;
    lapack_int *integers;
};

size_t lanczos_step_limit(size_t n)
{
    return 4 * n + 32;
}

size_t lanczos_vector_limit(size_t n)
{
    return least(lanczos_step_limit(n), MOST_VECTORS_KEPT);
}

/* dstevd's needs at order k. */
static size_t work_length(size_t k)
{
    return k * k + 4 * k + 1;
}

static size_t integer_count(size_t k)
{
    return 5 * k + 3;
}

static size_t storage_length(size_t n)
{
    size_t k = lanczos_vector_limit(n);
    return padded((k + ROTATING) * padded(n) + 4 * lanczos_step_limit(n) + k + k * k +
                  work_length(k) + integer_count(k));
}

size_t lanczos_memory(size_t n)
{
    return sizeof(struct lanczos) + storage_length(n) * sizeof(double);
}

struct lanczos *lanczos_new(size_t n)
{
    struct lanczos *self = malloc(sizeof *self);
    double *storage = aligned_doubles(storage_length(n));
    if (!self || !storage) {
        free(self);
        free(storage);
        return NULL;
    }
    size_t k = lanczos_vector_limit(n), limit = lanczos_step_limit(n);
    *self = (struct lanczos){.n = n, .basis = storage};
    self->alpha = self->basis + (k + ROTATING) * padded(n);
    self->beta = self->alpha + limit;
    self->diagonal = self->beta + limit;
    self->beside = self->diagonal + limit;
    self->coefficients = self->beside + limit;
    self->eigenvectors = self->coefficients + k;
    self->work = self->eigenvectors + k * k;
    self->integers = (lapack_int *)(self->work + work_length(k));
    return self;
}

void lanczos_free(struct lanczos *self)
{
    if (self)
        free(self->basis);
    free(self);
}

/* ---- The recurrence ---- */

static double *basis_vector(const struct lanczos *self, size_t k)
{
    size_t kept = lanczos_vector_limit(self->n);
    return self->basis + (k < kept ? k : kept + k % ROTATING) * padded(self->n);
}

static void normalise(size_t n, double *vector)
{
    cblas_dscal(n, 1 / cblas_dnrm2(n, vector, 1), vector, 1);
}

void lanczos_start(struct lanczos *self, struct linear_map map, const double *vector)
{
    self->map = map;
    self->steps = 0;
    self->norm = 0;
    memset(self->basis, 0, padded(self->n) * sizeof *vector);
    memcpy(self->basis, vector, self->n * sizeof *vector);
    normalise(self->n, self->basis);
}

/* Whether the vectors so far span an invariant subspace. */
static bool is_exhausted(const struct lanczos *self)
{
    return self->steps && !(self->beta[self->steps - 1] > DBL_EPSILON * self->norm);
}

static void step(struct lanczos *self)
{
    size_t n = self->n, k = self->steps++;
    const double *current = basis_vector(self, k);
    double *next = memset(basis_vector(self, k + 1), 0, padded(n) * sizeof *next);
    if (k)
        cblas_daxpy(n, -self->beta[k - 1], basis_vector(self, k - 1), 1, next, 1);
    self->map.multiply(self->map.matrix, current, next);
    self->alpha[k] = cblas_ddot(n, current, 1, next, 1);
    cblas_daxpy(n, -self->alpha[k], current, 1, next, 1);
    self->beta[k] = sqrt(cblas_ddot(n, next, 1, next, 1));
    self->norm =
        fmax(self->norm, fabs(self->alpha[k]) + self->beta[k] + (k ? self->beta[k - 1] : 0));
    if (!is_exhausted(self))
        cblas_dscal(n, 1 / self->beta[k], next, 1);
}

/* Returns the steps that there are, up to `steps`. */
static size_t run_to(struct lanczos *self, size_t steps)
{
    steps = least(steps, lanczos_step_limit(self->n));
    while (self->steps < steps && !is_exhausted(self))
        step(self);
    return least(self->steps, steps);
}

/* Hands LAPACK the leading part of T - shift I. */
static void copy_shifted(struct lanczos *self, size_t order, double shift)
{
    for (size_t k = 0; k < order; k++)
        self->diagonal[k] = self->alpha[k] - shift;
    memcpy(self->beside, self->beta, order * sizeof *self->beta);
}

/* vector = the basis times the first `count` coefficients, scaled to unit length. */
static void combine(struct lanczos *self, size_t count, double *vector)
{
    cblas_dgemv(CblasRowMajor, CblasTrans, count, self->n, 1, self->basis, padded(self->n),
                self->coefficients, 1, 0, memset(vector, 0, self->n * sizeof *vector), 1);
    normalise(self->n, vector);
}

void lanczos_extremes(struct lanczos *self, size_t steps, double *lowest, double *highest)
{
    size_t order = run_to(self, steps);
    copy_shifted(self, order, 0);
    bool failed = LAPACKE_dsterf_work(order, self->diagonal, self->beside);
    *lowest = failed ? self->alpha[0] : self->diagonal[0];
    *highest = failed ? self->alpha[0] : self->diagonal[order - 1];
}

/* ---- The least eigenvalue ---- */

/* Whether T's spectrum lies above `shift`. If so, leaves T - shift I factorised. */
static bool lies_above(struct lanczos *self, double shift)
{
    copy_shifted(self, self->steps, shift);
    return !LAPACKE_dpttrf_work(self->steps, self->diagonal, self->beside);
}

/* Lowers an upper bound on T's least eigenvalue until it is within `width`. */
static double close_in(struct lanczos *self, double ceiling, double width)
{
    double reach = width;
    while (reach < 4 * self->norm && !lies_above(self, ceiling - reach)) {
        ceiling -= reach;
        reach *= 16;
    }
    while (reach > width) {
        reach /= 2;
        if (!lies_above(self, ceiling - reach))
            ceiling -= reach;
    }
    return ceiling;
}

/* The newest vector is p(matrix) start, for the polynomial p whose roots are T's eigenvalues. It
 * has length 1, so an eigenvector whose eigenvalue is below them and at most `shift` has a weight
 * of at most 1 / |p(shift)| in the start. A Gaussian start gives it under odds / sqrt(n) with a
 * probability under those odds. */
static bool rules_out(struct lanczos *self, double shift, double odds)
{
    if (!lies_above(self, shift))
        return false;
    size_t n = self->n, steps = self->steps;
    double p = 1;
    for (size_t k = 0; k < steps; k++)
        p *= self->diagonal[k] / self->beta[k];
    return p * odds >= sqrt((double)n);
}

static double round_off(const struct lanczos *self)
{
    return 4 * DBL_EPSILON * self->norm + DBL_MIN;
}

bool lanczos_least(struct lanczos *self, struct lanczos_goal goal, double *value)
{
    double tolerance = goal.tolerance;
    size_t steps = least(goal.most_steps, lanczos_step_limit(self->n));
    run_to(self, 1);
    double ceiling = self->alpha[0];
    bool is_sure = false;
    do {
        run_to(self, least(self->steps + 4 + self->steps / 32, steps));
        tolerance = fmax(tolerance, 16 * round_off(self));
        ceiling = close_in(self, ceiling, tolerance / 16);
        is_sure = is_exhausted(self) || rules_out(self, ceiling - tolerance, goal.odds);
    } while (!is_sure && self->steps < steps);
    *value = close_in(self, ceiling, round_off(self));
    self->floor = *value - 4 * round_off(self);
    return is_sure && isfinite(*value);
}

/* Inverse iteration on T. */
bool lanczos_least_vector(struct lanczos *self, double *vector)
{
    size_t order = self->steps;
    if (order > lanczos_vector_limit(self->n))
        return false;
    memset(self->coefficients, 0, order * sizeof *self->coefficients);
    self->coefficients[0] = 1;
    if (order > 1 && lies_above(self, self->floor))
        LAPACKE_dpttrs_work(LAPACK_COL_MAJOR, order, 1, self->diagonal, self->beside,
                            self->coefficients, order);
    combine(self, order, vector);
    return true;
}

/* ---- The exponential ---- */

/* Sets the coefficients to exp(-rate (T - floor I)) e_1 for T's leading part, and tells whether
 * they suffice. The error is at most beta times the last one, integrated from 0 to `rate`. */
static bool decay_within(struct lanczos *self, size_t order, double rate)
{
    copy_shifted(self, order, self->floor);
    if (LAPACKE_dstevd_work(LAPACK_COL_MAJOR, 'V', order, self->diagonal, self->beside,
                            self->eigenvectors, order, self->work, work_length(order),
                            self->integers, integer_count(order)))
        return false;
    double integral = 0, lowest = fmin(self->diagonal[0], 0);
    memset(self->coefficients, 0, order * sizeof *self->coefficients);
    for (size_t j = 0; j < order; j++) {
        const double *u = self->eigenvectors + j * order;
        double height = fmax(self->diagonal[j] - lowest, round_off(self));
        cblas_daxpy(order, u[0] * exp(-rate * height), u, 1, self->coefficients, 1);
        integral -= u[0] * u[order - 1] * expm1(-rate * height) / height;
    }
    double length = cblas_dnrm2(order, self->coefficients, 1);
    return length > DBL_EPSILON &&
           self->beta[order - 1] * fabs(integral) <= decay_tolerance * length;
}

bool lanczos_decay(struct lanczos *self, double rate, double *vector)
{
    size_t limit = lanczos_vector_limit(self->n);
    double likely = fmin(4 * sqrt(rate * self->norm), (double)self->steps);
    for (size_t wanted = 8 + (size_t)likely;; wanted += wanted / 4) {
        size_t order = run_to(self, least(wanted, limit));
        if (decay_within(self, order, rate)) {
            combine(self, order, vector);
            return true;
        }
        if (order < wanted)
            return false;
    }
}
