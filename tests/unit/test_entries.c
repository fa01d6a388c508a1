/* The entries of a running sum: accuracy over long streams, and the stored form. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/sum/sum.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"

enum {
    LONG_RUN = 1000000
};

/* One term repeated has a geometric series for its sum. Plain addition errs by over 1e-12 here. */
static void check_long_run(enum matlunch_space space, const struct term *term, double keep,
                           double first_entry)
{
    struct sum *sum = sum_new(space, 2);
    double matrix[8];
    for (size_t t = 0; t < LONG_RUN; t++)
        sum_accumulate(sum, keep, term);
    sum_entries(sum, matrix);
    double mass = keep == 1 ? LONG_RUN : -expm1(LONG_RUN * log(keep)) / (1 - keep);
    assert_close(matrix[0] / (mass * first_entry), 1, 4e-15);
    sum_free(sum);
}

static void long_runs_lose_no_digits(void **state)
{
    (void)state;
    const double values[] = {0.1, 0.7, 0.7, 0.3}, keeps[] = {1, 1 - 1e-9, 1 - 1e-5, 0.9};
    const struct term dyad = {.kind = TERM_DYAD, .scale = 3, .values = values},
                      matrix = {.kind = TERM_MATRIX, .scale = 3, .values = values};
    for (size_t i = 0; i < LENGTH(keeps); i++) {
        check_long_run(MATLUNCH_REAL, &dyad, keeps[i], 0.03);
        check_long_run(MATLUNCH_REAL, &matrix, keeps[i], 0.3);
        check_long_run(MATLUNCH_COMPLEX,
                       &(struct term){.kind = TERM_BASIS, .scale = 0.1, .index = 0}, keeps[i], 0.1);
        check_long_run(MATLUNCH_CLASSICAL,
                       &(struct term){.kind = TERM_BASIS, .scale = 0.1, .index = 0}, keeps[i], 0.1);
    }
}

static void quick_forgetting_leaves_no_trace_of_a_huge_term(void **state)
{
    (void)state;
    struct sum *sum = sum_new(MATLUNCH_REAL, 2);
    double matrix[4];
    sum_accumulate(sum, 1, &(struct term){.kind = TERM_BASIS, .scale = 1e90 / 3, .index = 0});
    sum_entries(sum, matrix);
    sum_accumulate(sum, 1e-120, &(struct term){.kind = TERM_BASIS, .scale = 0.1, .index = 0});
    sum_entries(sum, matrix);
    assert_close(matrix[0], 0.1, 1e-17);
    sum_free(sum);
}

/* The sizes and the count leave a part of a batch, and of a band of rows. */
static void check_round_trip(enum matlunch_space space)
{
    const size_t n = 37, count = 75, row = n * oracle_width(space);
    struct draw draw = {1};
    double *rows = draw_stream(&draw, STREAM_ISOTROPIC, space, n, count);
    double *plain = doubles(n * row), *got = doubles(n * row), *again = doubles(n * row);
    struct sum *sum = sum_new(space, n), *copy = sum_new(space, n);
    for (size_t t = 0; t < count; t++) {
        struct term term = {
            .kind = TERM_DYAD, .scale = draw_normal(&draw), .values = rows + t * row};
        sum_accumulate(sum, 0.99, &term);
        sum_accumulate(copy, 1, &term);
        oracle_add_dyad(space, n, 0.99, term.scale, term.values, plain);
    }
    char *unaligned = (char *)again + 1;
    sum_pack(sum, unaligned);
    assert_true(sum_unpack(copy, unaligned));
    sum_entries(sum, got);
    sum_entries(copy, again);
    assert_all_close(n * row, got, plain, 1e-14);
    assert_all_close(n * row, again, got, 0);

    memcpy(plain, sum_triangle(sum), sum_packed_length(space, n) * sizeof *plain);
    plain[sum_packed_length(space, n) - 1] = INFINITY;
    assert_false(sum_unpack(copy, plain));
    sum_entries(copy, again);
    assert_all_close(n * row, again, got, 0);

    sum_free(sum);
    sum_free(copy);
    free(rows);
    free(plain);
    free(got);
    free(again);
}

static void batched_dyads_survive_packing(void **state)
{
    (void)state;
    check_round_trip(MATLUNCH_REAL);
    check_round_trip(MATLUNCH_COMPLEX);
}

/* Large enough for several bands of the triangle, and several chunks of rows. */
static void a_long_block_adds_up_as_its_rows_do(void **state)
{
    (void)state;
    enum {
        N = 270,
        ROWS = 300
    };
    for (enum matlunch_space space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++) {
        struct draw draw = {2};
        size_t row = N * oracle_width(space);
        double *rows = draw_stream(&draw, STREAM_ISOTROPIC, space, N, ROWS), weights[ROWS];
        double *wanted = doubles(N * row), *got = doubles(N * row);
        for (size_t b = 0; b < ROWS; b++) {
            weights[b] = draw_uniform(&draw);
            oracle_add_dyad(space, N, 1, 0.5 * weights[b], rows + b * row, wanted);
        }
        struct sum *sum = sum_new(space, N);
        struct term block = {
            .kind = TERM_ROWS, .scale = 3, .values = rows, .rows = ROWS, .weights = weights};
        sum_accumulate(sum, 1, &block);
        block.scale = -1;
        sum_accumulate(sum, 0.5, &block);
        sum_entries(sum, got);
        assert_all_close(N * row, got, wanted, 1e-14);
        sum_free(sum);
        free(rows);
        free(wanted);
        free(got);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_runs_lose_no_digits),
        cmocka_unit_test(quick_forgetting_leaves_no_trace_of_a_huge_term),
        cmocka_unit_test(a_long_block_adds_up_as_its_rows_do),
        cmocka_unit_test(batched_dyads_survive_packing),
    };
    return cmocka_run_group_tests_name("entries", tests, NULL, NULL);
}
