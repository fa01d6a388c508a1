/* Lanczos runs on compact matrices whose spectra are known by construction. */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/kernels/kernels.h"
#include "lib/numerics/krylov/compact.h"
#include "lib/numerics/krylov/lanczos.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"

enum shape {
    ZERO,
    FLAT,
    SPREAD,
    SINGULAR,
    CLUSTERED, /* the lowest few are 1e-6 apart */
    GRADED,
    INDEFINITE,
    SHAPE_COUNT,
};

/* Ascending in i. */
static double eigenvalue(enum shape shape, size_t i, size_t n)
{
    double place = (double)i / (double)(n - 1);
    switch (shape) {
    case FLAT:
        return 7;
    case SPREAD:
        return 3 + 40 * place;
    case SINGULAR:
        return place < 0.5 ? 0 : 1e4 * place;
    case CLUSTERED:
        return i < 4 ? 0.5 + 1e-6 * (double)i : 1 + 90 * place;
    case GRADED:
        return 20 * pow(1e-3, 1 - place);
    case INDEFINITE:
        return 2 * place - 1;
    default:
        return 0;
    }
}

struct problem {
    size_t n;
    double *values, *vectors, *matrix, *start;
    struct compact *compact;
    struct lanczos *lanczos;
};

static const double tolerance = 1e-7;

/* Of the last matrix loaded. */
static size_t loaded_length;
static double loaded_scale;

/* Undoes the copy's scaling. */
static void multiply(void *compact, const double *x, double *y)
{
    cblas_dscal(loaded_length, 1 / loaded_scale, y, 1);
    compact_multiply(compact, x, y);
    cblas_dscal(loaded_length, loaded_scale, y, 1);
}

static void load(struct compact *compact, size_t n, const double *matrix, double within)
{
    double *triangle = doubles(n * n);
    for (size_t i = 0; i < n; i++)
        memcpy(triangle + i * (i + 1) / 2, matrix + i * n, (i + 1) * sizeof *matrix);
    loaded_scale = compact_load(compact, triangle, within);
    loaded_length = n;
    free(triangle);
}

static void check_each_problem(void (*check)(const struct problem *))
{
    const size_t sizes[] = {2, 5, 16, 67};
    struct draw draw = {1};
    for (size_t k = 0; k < LENGTH(sizes); k++) {
        size_t n = sizes[k];
        struct problem p = {n,          doubles(n),     doubles(n * n), doubles(n * n),
                            doubles(n), compact_new(n), lanczos_new(n)};
        for (int round = 0; round < 6 * SHAPE_COUNT; round++) {
            draw_rotation(&draw, MATLUNCH_REAL, n, p.vectors);
            for (size_t i = 0; round < SHAPE_COUNT && i < n * n; i++)
                p.vectors[i] = i / n == i % n;
            for (size_t i = 0; i < n; i++)
                p.values[i] = eigenvalue(round % SHAPE_COUNT, i, n);
            oracle_compose(MATLUNCH_REAL, n, p.values, p.vectors, p.matrix);
            load(p.compact, n, p.matrix, tolerance);
            draw_normals(&draw, n, p.start);
            lanczos_start(p.lanczos, (struct linear_map){multiply, p.compact}, p.start);
            check(&p);
        }
        free(p.values);
        free(p.vectors);
        free(p.matrix);
        free(p.start);
        compact_free(p.compact);
        lanczos_free(p.lanczos);
    }
}

static void check_least(const struct problem *p)
{
    double value, *vector = doubles(p->n);
    assert_true(lanczos_least(
        p->lanczos, (struct lanczos_goal){tolerance, 1e-5, lanczos_vector_limit(p->n)}, &value));
    assert_close(value, p->values[0], tolerance);
    lanczos_least_vector(p->lanczos, vector);
    assert_close(cblas_dnrm2(p->n, vector, 1), 1, 1e-14);
    assert_close(oracle_quadratic(MATLUNCH_REAL, p->n, p->matrix, vector), p->values[0], tolerance);
    free(vector);
}

static void check_decay(const struct problem *p)
{
    const double rates[] = {1e-9, 0.05, 1, 10};
    size_t n = p->n;
    double value, *got = doubles(n), *wanted = doubles(n);
    assert_true(lanczos_least(
        p->lanczos, (struct lanczos_goal){tolerance, 1e-5, lanczos_step_limit(n)}, &value));
    for (size_t k = 0; k < LENGTH(rates); k++) {
        memset(wanted, 0, n * sizeof *wanted);
        for (size_t i = 0; i < n; i++) {
            const double *u = p->vectors + i * n;
            double weight = exp(-rates[k] * (p->values[i] - p->values[0]));
            cblas_daxpy(n, weight * cblas_ddot(n, u, 1, p->start, 1), u, 1, wanted, 1);
        }
        cblas_dscal(n, 1 / cblas_dnrm2(n, wanted, 1), wanted, 1);
        assert_true(lanczos_decay(p->lanczos, rates[k], got));
        assert_all_close(n, got, wanted, 1e-6);
    }
    free(got);
    free(wanted);
}

static void check_extremes(const struct problem *p)
{
    double low = p->values[0], high = p->values[p->n - 1], lowest, highest;
    lanczos_extremes(p->lanczos, 24, &lowest, &highest);
    assert_true(lowest >= low - tolerance && highest <= high + tolerance);
    assert_close(highest - lowest, high - low, 0.02 * (high - low) + tolerance);
}

static void finds_the_least_eigenvalue_and_its_vector(void **state)
{
    (void)state;
    check_each_problem(check_least);
}

static void applies_the_exponential(void **state)
{
    (void)state;
    check_each_problem(check_decay);
}

static void extremes_lie_within_the_spectrum(void **state)
{
    (void)state;
    check_each_problem(check_extremes);
}

/* The start has a thousandth of the usual weight on the least eigenvector, which then takes a few
 * hundred steps to emerge from its neighbours. */
static void a_faint_eigenvector_is_waited_for(void **state)
{
    (void)state;
    const size_t n = 1000;
    double *matrix = doubles(n * n), *start = doubles(n), value;
    struct compact *compact = compact_new(n);
    struct lanczos *lanczos = lanczos_new(n);
    for (size_t i = 0; i < n; i++) {
        matrix[i * n + i] = (double)i / (double)n;
        start[i] = i ? 1 : 1e-3;
    }
    load(compact, n, matrix, tolerance);
    lanczos_start(lanczos, (struct linear_map){multiply, compact}, start);
    assert_true(lanczos_least(lanczos, (struct lanczos_goal){tolerance, 0.1, lanczos_step_limit(n)},
                              &value));
    assert_close(value, 0, tolerance);
    lanczos_free(lanczos);
    compact_free(compact);
    free(matrix);
    free(start);
}

/* Entries that are all alike would, rounded alike, move the flat vector's product by n / 2 units.
 */
static void rounding_stays_within_the_tolerance(void **state)
{
    (void)state;
    const size_t n = 300;
    const double tolerances[] = {1e-7, 3.3e-8, 1e-12};
    double *matrix = doubles(n * n), *x = doubles(padded(n));
    struct compact *compact = compact_new(n);
    for (size_t i = 0; i < n * n; i++)
        matrix[i] = i == 1 || i == n ? 1 : 0.25;
    for (size_t i = 0; i < n; i++)
        x[i] = 1 / sqrt((double)n);
    for (size_t k = 0; k < LENGTH(tolerances); k++) {
        double *y = doubles(padded(n));
        load(compact, n, matrix, tolerances[k]);
        compact_multiply(compact, x, y);
        cblas_dsymv(CblasRowMajor, CblasLower, n, -1, matrix, n, x, 1, 1, y, 1);
        assert_close(cblas_dnrm2(padded(n), y, 1), 0, tolerances[k] / 2);
        free(y);
    }
    compact_free(compact);
    free(matrix);
    free(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_least_eigenvalue_and_its_vector),
        cmocka_unit_test(a_faint_eigenvector_is_waited_for),
        cmocka_unit_test(applies_the_exponential),
        cmocka_unit_test(extremes_lie_within_the_spectrum),
        cmocka_unit_test(rounding_stays_within_the_tolerance),
    };
    return cmocka_run_group_tests_name("krylov", tests, NULL, NULL);
}
