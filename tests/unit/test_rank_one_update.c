/* The parts of the lazy eigenbasis, with every set of kernels that this processor can run. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/eigenbasis/chain.h"
#include "lib/numerics/eigenbasis/far_field.h"
#include "lib/numerics/eigenbasis/reflectors.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"

/* Exported by LAPACK, but not declared in its headers. */
void dlaed4_(const lapack_int *count, const lapack_int *which, const double *poles,
             const double *unit_z, double *distances, const double *rho, double *root,
             lapack_int *info);

/* Around the width of a register, and one that sums by proxy. */
static const size_t sizes[] = {3, 7, 8, 9, 21, 64, 101, 403};

enum spacing {
    EVEN,
    POWER_LAW,
    GEOMETRIC,
    CLUSTERED, /* gaps of every size, down to round-off */
    TIED,
    SPACING_COUNT
};

static double *draw_diagonal(struct draw *draw, enum spacing spacing, size_t n)
{
    double *values = doubles(n);
    for (size_t i = 1; i < n; i++) {
        const double gaps[SPACING_COUNT] = {
            [EVEN] = 1,
            [POWER_LAW] = pow((double)(n - i), -2.4),
            [GEOMETRIC] = pow(1e-15, (double)(n - i) / (double)n),
            [CLUSTERED] = pow(1e-16, draw_uniform(draw)),
            [TIED] = draw_below(draw, 3) == 0,
        };
        values[i] = values[i - 1] + gaps[spacing];
    }
    cblas_dscal(n, 1 / fmax(values[n - 1], 1e-9), values, 1);
    return values;
}

static void check_roots(const struct secular *problem)
{
    lapack_int count = problem->count, info;
    double *unit = doubles(count), *distances = doubles(count), root;
    double length = cblas_dnrm2(count, problem->z, 1), rho = length * length;
    cblas_daxpy(count, 1 / length, problem->z, 1, unit, 1);
    for (lapack_int which = 1; count > 2 && which <= count; which++) {
        dlaed4_(&count, &which, problem->poles, unit, distances, &rho, &root, &info);
        assert_int_equal(info, 0);
        size_t i = which - 1;
        double distance = (problem->poles[i] - problem->base[i]) - problem->offset[i];
        assert_close(distance / distances[i], 1, 1e-8);
        assert_close(problem->base[i] + problem->offset[i], root, 2e-14);
    }
    free(unit);
    free(distances);
}

/* The chain holds the eigensystem of a matrix with a norm near 1, up to the reflectors if any. */
static void check_eigensystem(const struct chain *chain, const struct reflectors *reflectors,
                              const double *matrix)
{
    size_t n = chain->n;
    struct draw draw = {n};
    double *rows = doubles(3 * n * MOST_VECTORS), *images = rows + n * MOST_VECTORS;
    double *given = images + n * MOST_VECTORS;
    for (size_t count = 1; count <= MOST_VECTORS; count++) {
        for (size_t v = 0; v < count; v++)
            draw_unit(&draw, n, given + v * n);
        memcpy(rows, given, count * n * sizeof *rows);
        chain_backward(chain, count, rows);
        if (reflectors)
            reflectors_backward(reflectors, count, rows);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, n, n, 1, rows, n, matrix, n,
                    0, images, n);
        if (reflectors) {
            reflectors_forward(reflectors, count, rows);
            reflectors_forward(reflectors, count, images);
        }
        chain_forward(chain, count, rows);
        chain_forward(chain, count, images);
        assert_all_close(count * n, rows, given, 1e-14);
        for (size_t i = 0; i < count * n; i++)
            assert_close(images[i], chain->values[i % n] * given[i], 2e-14);
    }
    for (size_t i = 1; i < n; i++)
        assert_true(chain->values[chain->order[i - 1]] <= chain->values[chain->order[i]]);
    free(rows);
}

static struct chain chain_of_one(const struct kernels *kernels, size_t n, const double *diagonal,
                                 double scale, double *z)
{
    struct chain chain;
    assert_true(chain_init(&chain, (struct chain_plan){.n = n, .dyads = 1}, kernels));
    chain_start(&chain, diagonal);
    assert_true(chain_add(&chain, scale, z));
    return chain;
}

/* The entries of z fall as low as `least`. */
static void check_update(const struct kernels *kernels, size_t n, enum spacing spacing,
                         double scale, double least)
{
    struct draw draw = {n + spacing};
    double *diagonal = draw_diagonal(&draw, spacing, n), *z = doubles(n), *matrix = doubles(n * n);
    draw_unit(&draw, n, z);
    for (size_t i = 0; i < n; i++) {
        z[i] *= pow(least, draw_uniform(&draw));
        matrix[i * n + i] = diagonal[i];
    }
    cblas_dger(CblasRowMajor, n, n, scale, z, 1, z, 1, matrix, n);

    struct chain chain = chain_of_one(kernels, n, diagonal, scale, z);
    check_roots(&chain.updates[0].secular);
    check_eigensystem(&chain, NULL, matrix);
    chain_release(&chain);
    free(diagonal);
    free(z);
    free(matrix);
}

static void an_update_diagonalises_its_matrix(void **state)
{
    (void)state;
    assert_true(far_field_pays(sizes[LENGTH(sizes) - 1]));
    for (size_t k = 0; kernels_available(k); k++) {
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            for (enum spacing spacing = 0; spacing < SPACING_COUNT; spacing++) {
                check_update(kernels_available(k), sizes[i], spacing, 1, 1);
                check_update(kernels_available(k), sizes[i], spacing, -0.01, 1);
                check_update(kernels_available(k), sizes[i], spacing, 2, 1e-12);
            }
        }
    }
}

/* Several roots lie far closer to their poles than their gaps are wide, and take many rounds. */
static void slow_roots_are_exact_too(void **state)
{
    (void)state;
    enum {
        N = 9
    };
    const double poles[N] = {-1.6, -7.5e-5, -2.1e-8, -1e-10, -1.1e-12, -8e-15, -2e-16, 0.15, 0.28};
    for (size_t k = 0; kernels_available(k); k++) {
        double z[N] = {1, 1e-2, 2e-4, 1.4e-6, -3e-6, -1.4e-7, 1.3e-8, 0.8, 0.2};
        double matrix[N * N] = {0};
        for (size_t i = 0; i < N; i++)
            matrix[i * N + i] = poles[i];
        oracle_add_dyad(MATLUNCH_REAL, N, 1, 1, z, matrix);
        struct chain chain = chain_of_one(kernels_available(k), N, poles, 1, z);
        check_eigensystem(&chain, NULL, matrix);
        chain_release(&chain);
    }
}

static void check_reduction(const struct kernels *kernels, size_t n, const double *matrix)
{
    struct reflectors reflectors = {n, kernels, doubles(reflectors_length(n))};
    struct chain chain;
    double *packed = doubles(n * n), *diagonal = doubles(n), *beside = doubles(n);
    for (size_t i = 0; i < n; i++)
        memcpy(packed + i * (i + 1) / 2, matrix + i * n, (i + 1) * sizeof *packed);
    /* The memory is lent, and may hold anything. */
    memset(reflectors.memory, 0xff, reflectors_length(n) * sizeof(double));
    reflectors_make(&reflectors, packed, diagonal, beside);

    assert_true(chain_init(&chain, (struct chain_plan){.n = n, .tridiagonal = true}, kernels));
    assert_true(chain_start_tridiagonal(&chain, diagonal, beside, packed));
    check_eigensystem(&chain, &reflectors, matrix);
    chain_release(&chain);
    free(reflectors.memory);
    free(packed);
    free(diagonal);
    free(beside);
}

/* Wilkinson's matrices have eigenvalues in very close pairs; these copies are barely joined. */
static void glue_wilkinson(size_t n, double *matrix)
{
    memset(matrix, 0, n * n * sizeof *matrix);
    for (size_t i = 0; i < n; i++) {
        matrix[i * n + i] = fabs((double)(i % 21) - 10) / 10;
        if (i > 0)
            matrix[i * n + i - 1] = matrix[(i - 1) * n + i] = i % 21 ? 0.1 : 1e-9;
    }
}

static void reflectors_and_updates_diagonalise_a_matrix(void **state)
{
    (void)state;
    struct draw draw = {1};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        size_t n = sizes[i];
        double *full = doubles(4 * n * n + n), *glued = full + n * n, *sparse = glued + n * n;
        double *dyad = sparse + n * n;
        draw_hermitian(&draw, MATLUNCH_REAL, n, -1, 1, full);
        glue_wilkinson(n, glued);
        for (size_t j = 0; j < n; j++) /* most rows need no reflector */
            sparse[j * n + j] = draw_uniform(&draw);
        sparse[(n - 1) / 2] = sparse[(n - 1) / 2 * n] = 0.5;
        draw_unit(&draw, n, dyad + n * n);
        oracle_add_dyad(MATLUNCH_REAL, n, 1, 1, dyad + n * n, dyad);
        for (size_t k = 0; kernels_available(k); k++)
            for (size_t m = 0; m < 4; m++)
                check_reduction(kernels_available(k), n, full + m * n * n);
        free(full);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_update_diagonalises_its_matrix),
        cmocka_unit_test(slow_roots_are_exact_too),
        cmocka_unit_test(reflectors_and_updates_diagonalise_a_matrix),
    };
    return cmocka_run_group_tests_name("updates", tests, NULL, NULL);
}
