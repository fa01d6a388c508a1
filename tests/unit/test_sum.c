/* The spectrum of a running sum, against a matrix summed plainly and decomposed by LAPACK. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/sum/sum.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"

/* Relative to the largest norm that the sum has had: a tenth of what counts as a tie. */
static const double tolerance = 1e-13;

/* A sum beside its plain twin. */
struct pair {
    enum matlunch_space space;
    size_t n, row, area; /* the doubles in a vector and in a matrix */
    struct sum *sum;
    double *plain;
    double norm;
};

static struct pair pair_new(enum matlunch_space space, size_t n)
{
    size_t row = n * oracle_width(space);
    struct pair pair = {space, n, row, n * row, sum_new(space, n), doubles(n * row), 0};
    assert_non_null(pair.sum);
    assert_int_equal(sum_diagonalise(pair.sum), MATLUNCH_OK);
    return pair;
}

static void pair_free(struct pair *pair)
{
    sum_free(pair->sum);
    free(pair->plain);
}

static void add_plainly(const struct pair *pair, double keep, const struct term *term, double *to)
{
    if (term->kind == TERM_DYAD) {
        oracle_add_dyad(pair->space, pair->n, keep, term->scale, term->values, to);
        return;
    }
    for (size_t i = 0; i < pair->area; i++)
        to[i] = keep * to[i] + (term->kind == TERM_MATRIX ? term->scale * term->values[i] : 0);
    if (term->kind == TERM_BASIS)
        to[term->index * (pair->row + oracle_width(pair->space))] += term->scale;
}

/* The weights must give tr X and tr CX, whichever eigenvectors were chosen. */
static void check_weighing(struct pair *pair, const struct term *term)
{
    double *along = doubles(pair->n), *matrix = doubles(pair->area);
    struct term unscaled = *term;
    unscaled.scale = 1;
    add_plainly(pair, 0, &unscaled, matrix);
    sum_weigh(pair->sum, term, along);

    double unit = pair->norm > 0 ? pair->norm : 1, size = 0, trace = 0, product = 0;
    for (size_t i = 0; i < pair->n; i++) {
        size += fabs(along[i]);
        trace += along[i] - matrix[i * (pair->row + oracle_width(pair->space))];
        product += along[i] * (sum_eigenvalues(pair->sum)[i] / unit);
    }
    for (size_t i = 0; i < pair->area; i++)
        product -= matrix[i] * (pair->plain[i] / unit);
    assert_close(trace, 0, tolerance * size);
    assert_close(product, 0, tolerance * size);
    free(along);
    free(matrix);
}

static void pair_add(struct pair *pair, double keep, const struct term *term)
{
    check_weighing(pair, term);
    assert_int_equal(sum_add(pair->sum, keep, term), MATLUNCH_OK);
    add_plainly(pair, keep, term, pair->plain);
    pair->norm = fmax(pair->norm, largest(pair->n, sum_eigenvalues(pair->sum)));
}

static void check_eigenvalues(const struct pair *pair)
{
    const double *got = sum_eigenvalues(pair->sum);
    double *wanted = doubles(pair->n);
    oracle_eigen(pair->space, pair->n, pair->plain, wanted, NULL);
    assert_all_close(pair->n, got, wanted, tolerance * pair->norm);
    for (size_t i = 1; i < pair->n; i++)
        assert_true(got[i - 1] <= got[i]);
    free(wanted);
}

/* U D U* = C and U U* = I, and the way into the eigenbasis undoes the way out. */
static void check_eigenvectors(const struct pair *pair)
{
    size_t n = pair->n, area = pair->area;
    double *identity = doubles(4 * area + n), *vectors = identity + area, *back = vectors + area;
    double *matrix = back + area, *ones = matrix + area;
    for (size_t i = 0; i < n; i++)
        ones[i] = identity[i * (pair->row + oracle_width(pair->space))] = 1;
    /* Groups of 1, 2, 3, ... vectors. */
    for (size_t first = 0, count = 1; first < n; first += count++) {
        size_t rows = first + count < n ? count : n - first, at = first * pair->row;
        sum_from_eigenbasis(pair->sum, rows, identity + at, vectors + at);
        sum_to_eigenbasis(pair->sum, rows, vectors + at, back + at);
    }
    assert_all_close(area, back, identity, tolerance);
    oracle_compose(pair->space, n, ones, vectors, matrix);
    assert_all_close(area, matrix, identity, tolerance);
    oracle_compose(pair->space, n, sum_eigenvalues(pair->sum), vectors, matrix);
    assert_all_close(area, matrix, pair->plain, tolerance * pair->norm);
    free(identity);
}

/* The weights c + norm compose C + norm I. */
static void check_composition(const struct pair *pair)
{
    double *weights = doubles(pair->n), *matrix = doubles(pair->area);
    for (size_t i = 0; i < pair->n; i++)
        weights[i] = sum_eigenvalues(pair->sum)[i] + pair->norm;
    sum_compose(pair->sum, weights, matrix);
    for (size_t i = 0; i < pair->n; i++)
        matrix[i * (pair->row + oracle_width(pair->space))] -= pair->norm;
    assert_all_close(pair->area, matrix, pair->plain, 2 * tolerance * pair->norm);
    free(weights);
    free(matrix);
}

struct run {
    enum matlunch_space space;
    size_t n, trials;
    double keep, length; /* of each vector */
    bool is_signed;
};

static void run_every_stream(struct run run)
{
    struct draw draw = {run.n};
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct pair pair = pair_new(run.space, run.n);
        double *rows = draw_stream(&draw, stream, run.space, run.n, run.trials);
        for (size_t i = 0; i < run.trials * pair.row; i++)
            rows[i] *= run.length;
        for (size_t t = 0; t < run.trials; t++) {
            double scale = run.is_signed ? draw_normal(&draw) : 1;
            pair_add(
                &pair, run.keep,
                &(struct term){.kind = TERM_DYAD, .scale = scale, .values = rows + t * pair.row});
            if (t % (1 + run.n / 8) == 0)
                check_eigenvalues(&pair);
            if (t == run.trials / 3 || t == run.trials - 1)
                check_eigenvectors(&pair);
        }
        check_composition(&pair);
        pair_free(&pair);
        free(rows);
    }
}

static void real_streams_match_lapack(void **state)
{
    (void)state;
    const size_t sizes[] = {2, 3, 8, 13, 33, 70};
    for (size_t i = 0; i < LENGTH(sizes); i++)
        run_every_stream((struct run){MATLUNCH_REAL, sizes[i], 2 * sizes[i] + 60, 1, 1, false});
}

/* Large enough to sum by proxy, at full rank, and long enough to refresh by itself. */
static void a_large_sum_matches_lapack(void **state)
{
    (void)state;
    const size_t n = 390, trials = 35;
    struct draw draw = {1};
    struct pair pair = pair_new(MATLUNCH_REAL, n);
    double *rows = draw_stream(&draw, STREAM_DECAYING, MATLUNCH_REAL, n, trials);
    draw_hermitian(&draw, MATLUNCH_REAL, n, 0, 1, pair.plain);
    sum_accumulate(pair.sum, 1,
                   &(struct term){.kind = TERM_MATRIX, .scale = 1, .values = pair.plain});
    assert_int_equal(sum_diagonalise(pair.sum), MATLUNCH_OK);
    for (size_t t = 0; t < trials; t++)
        pair_add(
            &pair, 0.99,
            &(struct term){.kind = TERM_DYAD, .scale = draw_normal(&draw), .values = rows + t * n});
    check_eigenvalues(&pair);
    check_eigenvectors(&pair);
    pair_free(&pair);
    free(rows);
}

/* Learners tell ties from gaps, so a null space must stay well within round-off of zero. */
static void a_null_space_stays_tied(void **state)
{
    (void)state;
    const size_t n = 50, trials = 3000;
    struct draw draw = {1};
    struct sum *sum = sum_new(MATLUNCH_REAL, n);
    double *rows = draw_stream(&draw, STREAM_LOW_RANK, MATLUNCH_REAL, n, trials);
    assert_int_equal(sum_diagonalise(sum), MATLUNCH_OK);
    for (size_t t = 0; t < trials; t++) {
        assert_int_equal(
            sum_add(sum, 1, &(struct term){.kind = TERM_DYAD, .scale = 1, .values = rows + t * n}),
            MATLUNCH_OK);
        const double *values = sum_eigenvalues(sum);
        assert_close(largest(n - 3, values), 0, 4e-15 * values[n - 1]);
    }
    sum_free(sum);
    free(rows);
}

static void complex_streams_match_lapack(void **state)
{
    (void)state;
    run_every_stream((struct run){MATLUNCH_COMPLEX, 2, 20, 1, 1, false});
    run_every_stream((struct run){MATLUNCH_COMPLEX, 35, 40, 0.9, 1, true});
}

static void signs_and_forgetting_are_followed(void **state)
{
    (void)state;
    const double keeps[] = {1, 0.97, 0.3, 1e-30, 0};
    for (size_t i = 0; i < LENGTH(keeps); i++) {
        run_every_stream((struct run){MATLUNCH_REAL, 21, 90, keeps[i], 1, true});
        run_every_stream((struct run){MATLUNCH_REAL, 21, 90, keeps[i], 1, false});
    }
}

static void the_scale_of_the_data_does_not_matter(void **state)
{
    (void)state;
    run_every_stream((struct run){MATLUNCH_REAL, 19, 80, 1, 1e100, true});
    run_every_stream((struct run){MATLUNCH_REAL, 19, 80, 1, 1e-100, true});
}

/* Every kind of term and of reading, in a random order. */
static void mix_terms(enum matlunch_space space, size_t n, size_t trials)
{
    struct draw draw = {n};
    struct pair pair = pair_new(space, n);
    double *values = doubles(pair.area);
    for (size_t t = 0; t < trials; t++) {
        const enum term_kind kinds[] = {TERM_MATRIX, TERM_BASIS, TERM_DYAD, TERM_DYAD, TERM_DYAD};
        struct term term = {.kind = kinds[draw_below(&draw, LENGTH(kinds))],
                            .scale = draw_normal(&draw),
                            .values = values,
                            .index = draw_below(&draw, n)};
        term.scale *= draw_below(&draw, 8) > 0;
        if (term.kind == TERM_MATRIX)
            draw_hermitian(&draw, space, n, -1, 1, values);
        else
            draw_normals(&draw, pair.row, values);
        pair_add(&pair, draw_below(&draw, 2) ? 1 : 0.9, &term);
        check_eigenvalues(&pair);

        size_t then = draw_below(&draw, 10);
        if (then < 3)
            check_composition(&pair);
        if (then == 3)
            check_eigenvectors(&pair);
        if (then == 4)
            sum_drop_spectrum(pair.sum);
        assert_int_equal(sum_diagonalise(pair.sum), MATLUNCH_OK);
    }
    free(values);
    pair_free(&pair);
}

static void terms_of_all_kinds_mix(void **state)
{
    (void)state;
    mix_terms(MATLUNCH_REAL, 5, 300);
    mix_terms(MATLUNCH_REAL, 45, 200);
    mix_terms(MATLUNCH_COMPLEX, 6, 100);
}

/* With the eigenvalues as costs, a row's total is x* C x. */
static void add_block(struct pair *pair, struct draw *draw, size_t rows, double keep)
{
    double *values = doubles(rows * (pair->row + 2)), *weights = values + rows * pair->row;
    double *totals = weights + rows, *costs = doubles(pair->n);
    for (size_t b = 0; b < rows; b++) {
        draw_unit(draw, pair->row, values + b * pair->row);
        weights[b] = keep == 1 ? 1 : draw_below(draw, 4) * draw_uniform(draw);
    }
    memcpy(costs, sum_eigenvalues(pair->sum), pair->n * sizeof *costs);
    sum_weigh_rows(pair->sum, rows, values, costs, totals);
    for (size_t b = 0; b < rows; b++)
        assert_close(totals[b],
                     oracle_quadratic(pair->space, pair->n, pair->plain, values + b * pair->row),
                     tolerance * pair->norm);

    struct term block = {.kind = TERM_ROWS,
                         .scale = 1,
                         .values = values,
                         .rows = rows,
                         .weights = keep == 1 ? NULL : weights};
    assert_int_equal(sum_add(pair->sum, keep, &block), MATLUNCH_OK);
    for (size_t b = 0; b < rows; b++)
        oracle_add_dyad(pair->space, pair->n, b ? 1 : keep, weights[b], values + b * pair->row,
                        pair->plain);
    pair->norm = fmax(pair->norm, largest(pair->n, sum_eigenvalues(pair->sum)));
    free(values);
    free(costs);
}

static void a_block_adds_up_as_its_rows_do(void **state)
{
    (void)state;
    const size_t sizes[] = {2, 35, 130}, blocks[] = {3, 1, 40, 2, 2, 9, 600, 4, 31, 32, 3, 3};
    for (enum matlunch_space space = MATLUNCH_REAL; space <= MATLUNCH_COMPLEX; space++) {
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            struct draw draw = {i};
            struct pair pair = pair_new(space, sizes[i]);
            for (size_t j = 0; j < LENGTH(blocks); j++) {
                add_block(&pair, &draw, blocks[j], (i + j) % 2 ? 1 : 0.8);
                check_eigenvalues(&pair);
            }
            check_eigenvectors(&pair);
            pair_free(&pair);
        }
    }
}

static void the_classical_spectrum_is_the_diagonal(void **state)
{
    (void)state;
    const double loss[] = {3, -1, 2}, wanted[] = {3, 4, 2}, second[] = {0, 1, 0};
    const struct term vector = {.kind = TERM_MATRIX, .scale = 2, .values = loss},
                      basis = {.kind = TERM_BASIS, .scale = 5, .index = 1};
    double got[3];
    struct sum *sum = sum_new(MATLUNCH_CLASSICAL, 3);
    assert_int_equal(sum_diagonalise(sum), MATLUNCH_OK);
    assert_int_equal(sum_add(sum, 1, &vector), MATLUNCH_OK);
    assert_int_equal(sum_add(sum, 0.5, &basis), MATLUNCH_OK);
    assert_all_close(3, sum_eigenvalues(sum), wanted, 0);
    sum_weigh(sum, &vector, got);
    assert_all_close(3, got, loss, 0);
    sum_weigh(sum, &basis, got);
    assert_all_close(3, got, second, 0);
    sum_compose(sum, wanted, got);
    assert_all_close(3, got, wanted, 0);
    sum_free(sum);
}

static void overflow_is_refused_and_changes_nothing(void **state)
{
    (void)state;
    enum {
        N = 12
    };
    const struct term huge = {.kind = TERM_BASIS, .scale = 1e308, .index = 1};
    for (enum matlunch_space space = MATLUNCH_REAL; space <= MATLUNCH_CLASSICAL; space++) {
        double before[2 * N * N] = {0}, after[2 * N * N] = {0};
        struct sum *sum = sum_new(space, N);
        assert_int_equal(sum_diagonalise(sum), MATLUNCH_OK);
        assert_int_equal(sum_add(sum, 1, &huge), MATLUNCH_OK);
        sum_entries(sum, before);
        assert_int_equal(sum_add(sum, 1, &huge), MATLUNCH_NUMERICAL);
        sum_entries(sum, after);
        assert_all_close(LENGTH(after), after, before, 0);
        assert_int_equal(sum_diagonalise(sum), MATLUNCH_OK);
        assert_close(largest(N, sum_eigenvalues(sum)), 1e308, 1e294);
        sum_free(sum);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_streams_match_lapack),
        cmocka_unit_test(a_large_sum_matches_lapack),
        cmocka_unit_test(a_null_space_stays_tied),
        cmocka_unit_test(complex_streams_match_lapack),
        cmocka_unit_test(signs_and_forgetting_are_followed),
        cmocka_unit_test(the_scale_of_the_data_does_not_matter),
        cmocka_unit_test(terms_of_all_kinds_mix),
        cmocka_unit_test(a_block_adds_up_as_its_rows_do),
        cmocka_unit_test(the_classical_spectrum_is_the_diagonal),
        cmocka_unit_test(overflow_is_refused_and_changes_nothing),
    };
    return cmocka_run_group_tests_name("sum", tests, NULL, NULL);
}
