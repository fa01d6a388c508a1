/* The resolvent cache and its quadrature, against dsyevd and the logarithm itself. */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>

#include "lib/numerics/resolvent/quadrature.h"
#include "lib/numerics/resolvent/resolvent.h"
#include "lib/sum/sum.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"

static void quadrature_gives_the_logarithm(void **state)
{
    (void)state;
    for (int digits = 0; digits <= 14; digits++) {
        struct interval interval = {3e-7, 3e-7 * pow(10, digits)};
        double nodes[64], weights[64], error = digits % 2 ? 1e-13 : 1e-9;
        size_t size = quadrature_size(interval, error);
        assert_in_range(size, 1, LENGTH(nodes));
        double offset = quadrature_build(interval, size, nodes, weights);
        for (int i = 0; i <= 200; i++) {
            double x = interval.low * pow(10, digits * i / 200.0), got = offset;
            for (size_t j = 0; j < size; j++)
                got -= weights[j] / (x + nodes[j]);
            assert_close(got, log(x), 2 * error);
        }
    }
}

/* One sum, followed by the cache and by plain LAPACK. */
struct pair {
    size_t n;
    struct sum *sum;
    struct resolvent *resolvent;
    double *matrix, *values, *vectors;
};

static const double prior = 0.5;

static struct pair pair_new(size_t n)
{
    return (struct pair){n,
                         sum_new(MATLUNCH_REAL, n),
                         resolvent_new(n, prior),
                         doubles(n * n),
                         doubles(n),
                         doubles(n * n)};
}

static void pair_free(struct pair *pair)
{
    sum_free(pair->sum);
    resolvent_free(pair->resolvent);
    free(pair->matrix);
    free(pair->values);
    free(pair->vectors);
}

static void add(struct pair *pair, double scale, const double *x)
{
    sum_accumulate(pair->sum, 1, &(struct term){.kind = TERM_DYAD, .scale = scale, .values = x});
}

static struct weighing plain_weighing(struct pair *pair, const double *x)
{
    size_t n = pair->n;
    struct weighing wanted = {0};
    sum_entries(pair->sum, pair->matrix);
    oracle_eigen(MATLUNCH_REAL, n, pair->matrix, pair->values, pair->vectors);
    for (size_t i = 0; i < n; i++)
        wanted.log_along +=
            pow(cblas_ddot(n, pair->vectors + i * n, 1, x, 1), 2) * log(pair->values[i] + prior);
    oracle_add_dyad(MATLUNCH_REAL, n, 1, 1, x, pair->matrix);
    oracle_eigen(MATLUNCH_REAL, n, pair->matrix, pair->values, NULL);
    double trace = cblas_dasum(n, pair->matrix, n + 1);
    for (size_t i = 0; i < n; i++)
        wanted.entropy += pair->values[i] > 0 ? pair->values[i] * log(trace / pair->values[i]) : 0;
    return wanted;
}

/* Weighs a stray vector before each row, which must leave no trace. */
static void follow(struct pair *pair, struct draw *draw, const double *rows, size_t count,
                   double tolerance)
{
    double *stray = doubles(pair->n);
    for (size_t t = 0; t < count; t++) {
        if (resolvent_is_stale(pair->resolvent))
            assert_true(resolvent_refresh(pair->resolvent, sum_triangle(pair->sum)));
        draw_unit(draw, pair->n, stray);
        const double *both[] = {stray, rows + t * pair->n};
        for (size_t i = 0; i < LENGTH(both); i++) {
            struct weighing got = resolvent_weigh(pair->resolvent, both[i]);
            if (t % 3)
                continue;
            struct weighing wanted = plain_weighing(pair, both[i]);
            assert_close(got.log_along, wanted.log_along, 5e-9);
            assert_close(got.entropy, wanted.entropy, tolerance);
        }
        resolvent_add(pair->resolvent);
        add(pair, 1, both[1]);
    }
    free(stray);
}

static void young_sums_agree_with_lapack(void **state)
{
    (void)state;
    const size_t sizes[] = {2, 9, 43}, count = 130;
    struct draw draw = {1};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
            struct pair pair = pair_new(sizes[i]);
            double *rows = draw_stream(&draw, stream, MATLUNCH_REAL, pair.n, count);
            follow(&pair, &draw, rows, count, 5e-8);
            free(rows);
            pair_free(&pair);
        }
    }
}

/* The sum starts as if each of 50 rows had come 100,000 times. LAPACK's own s ln s is then good to
 * about n DBL_EPSILON t ln(1 / DBL_EPSILON t), and the regret is over 100. */
static void old_sums_agree_with_lapack(void **state)
{
    (void)state;
    const size_t n = 24, old = 50, count = 100;
    struct draw draw = {2};
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct pair pair = pair_new(n);
        double *rows = draw_stream(&draw, stream, MATLUNCH_REAL, n, old + count);
        for (size_t t = 0; t < old; t++)
            add(&pair, 1e5, rows + t * n);
        follow(&pair, &draw, rows + old * n, count, 1e-6);
        free(rows);
        pair_free(&pair);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quadrature_gives_the_logarithm),
        cmocka_unit_test(young_sums_agree_with_lapack),
        cmocka_unit_test(old_sums_agree_with_lapack),
    };
    return cmocka_run_group_tests_name("resolvent", tests, NULL, NULL);
}
