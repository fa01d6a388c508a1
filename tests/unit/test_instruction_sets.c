/* The library uses only the fastest kernels that the processor runs. This tries the others too. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/kernels/shifts.h"
#include "lib/numerics/kernels/tiles.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"

enum {
    N = 21,
    ROOM = 24,
    SHIFTS = 2 * MOST_LANES
};

static void scans_find_any_one_entry(void **state)
{
    const struct kernels *kernels = *state;
    for (size_t at = 0; at < (size_t)N * N; at++) {
        double matrix[N * N] = {0};
        matrix[at] = -3;
        assert_close(kernels->peak(LENGTH(matrix), matrix), 3, 0);
        assert_close(kernels->peak(at, matrix), 0, 0);
        assert_close(kernels->asymmetry(N, matrix), at / N == at % N ? 0 : 3, 0);
        matrix[at] = NAN;
        assert_true(isinf(kernels->peak(at + 1, matrix)));
    }
}

static void tiles_multiply_as_their_matrix(void **state)
{
    const struct tile_kernels *kernels = ((const struct kernels *)*state)->tiles;
    struct draw draw = {1};
    int32_t tiles[ROOM * ROOM] = {0};
    double x[ROOM] = {0}, got[ROOM] = {0}, wanted[ROOM] = {0}, dither[ROOM];
    draw_normals(&draw, N, x);
    for (size_t j = 0; j < ROOM; j++)
        dither[j] = 0.5;
    for (size_t i = 0; i < N; i++) {
        double row[ROOM] = {0}, left[ROOM];
        draw_normals(&draw, i, row);
        kernels->round_row(i, 100, memcpy(left, row, sizeof row), dither, tiles + tiles_row(i));
        for (size_t j = 0; j < i; j++) {
            double whole = round(100 * row[j]);
            assert_close(left[j], 100 * row[j] - whole, 1e-13);
            wanted[i] += whole / 4 * x[j];
            wanted[j] += whole / 4 * x[i];
        }
    }
    kernels->multiply(N, tiles, 0.125, x, got, false);
    kernels->multiply(N, tiles, 0.125, x, got, true);
    assert_all_close(ROOM, got, wanted, 1e-12);
}

static void a_packed_matrix_multiplies_any_number_of_rows(void **state)
{
    const struct kernels *kernels = *state;
    struct draw draw = {3};
    double triangle[N * (N + 1) / 2], x[N * N], got[N * N], wanted[N * N] = {0};
    draw_normals(&draw, LENGTH(triangle), triangle);
    draw_normals(&draw, LENGTH(x), x);
    for (size_t at = 0; at < LENGTH(x); at++)
        for (size_t i = at % N, j = 0; j < N; j++)
            wanted[at] +=
                triangle[i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j] * x[at - i + j];
    for (size_t count = 1; count <= N; count++) {
        kernels->multiply_packed(N, triangle, count, x, got, count % 3 == 0);
        assert_all_close(count * N, got, wanted, 1e-13);
    }
}

/* The resolvent tests hold the fastest set to LAPACK, so the others are held to it. */
static void run_shifts(const struct shift_kernels *kernels, double *factor)
{
    struct draw draw = {2};
    double multipliers[N * SHIFTS], pivots[N * SHIFTS], y[N * SHIFTS];
    double rows[OVERLAP_ROWS * ROOM], overlaps[OVERLAP_ROWS * SHIFTS];
    for (size_t i = 0; i < LENGTH(y); i++) {
        multipliers[i] = draw_uniform(&draw) - 0.5;
        pivots[i] = draw_uniform(&draw) / N;
    }
    draw_normals(&draw, LENGTH(rows), rows);
    struct shifts shifts = {N, SHIFTS, multipliers, pivots};
    for (size_t k = 0; k < OVERLAP_ROWS; k++) {
        kernels->solve(&shifts, rows + k * ROOM, y);
        kernels->overlap(&shifts, rows, y, overlaps);
        kernels->extend_cholesky(k, factor, overlaps + MOST_LANES, SHIFTS);
    }
}

static void shifts_agree(void **state)
{
    double got[MOST_LANES * OVERLAP_ROWS * OVERLAP_ROWS] = {0}, wanted[LENGTH(got)] = {0};
    run_shifts(((const struct kernels *)*state)->shifts, got);
    run_shifts(kernels_available(0)->shifts, wanted);
    assert_true(largest(LENGTH(got), wanted) > 0.1);
    assert_all_close(LENGTH(got), got, wanted, 1e-12);
}

int main(void)
{
    int failures = 0;
    for (size_t i = 0; kernels_available(i); i++) {
        void *kernels = (void *)kernels_available(i);
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(scans_find_any_one_entry, kernels),
            cmocka_unit_test_prestate(tiles_multiply_as_their_matrix, kernels),
            cmocka_unit_test_prestate(a_packed_matrix_multiplies_any_number_of_rows, kernels),
            cmocka_unit_test_prestate(shifts_agree, kernels),
        };
        failures += cmocka_run_group_tests_name("instruction sets", tests, NULL, NULL);
    }
    return failures;
}
