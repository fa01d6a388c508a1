/* pca from its leading pairs, against a twin that keeps the whole spectrum and against LAPACK. */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/core/player.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/oracle.h"
#include "tests/unit/support/play.h"

enum {
    N = 203,
    K = 4,
    OLD_ROWS = 120, /* come before anything that is meant to surprise */
    OLD_RANK = 60
};

struct twins {
    struct matlunch *leading, *whole;
    struct rule whole_rule;
    size_t rounds, leading_rounds;
    double density[2 * N * N];
    double *sum; /* kept plainly, if the learner is not centred and does not forget */
};

static struct twins *twins_new(struct matlunch_config config)
{
    struct twins *twins = calloc(1, sizeof *twins);
    assert_non_null(twins);
    config.learner = "pca";
    config.n = N;
    config.k = config.k ? config.k : K;
    twins->leading = play_new(config);
    twins->whole = play_new(config);
    twins->whole_rule = *player_of(twins->whole)->rule;
    twins->whole_rule.cutoff = NULL;
    player_of(twins->whole)->rule = &twins->whole_rule;
    twins->sum = config.center == MATLUNCH_OFF && !config.half_life ? doubles(N * N) : NULL;
    return twins;
}

/* Returns the share of rounds that ended on the leading pairs. */
static double twins_finish(struct twins *twins)
{
    double values[N], best = 0, share = (double)twins->leading_rounds / (double)twins->rounds;
    struct matlunch_totals totals = matlunch_totals_of(twins->leading);
    if (twins->sum) {
        oracle_eigen(MATLUNCH_REAL, N, twins->sum, values, NULL);
        for (size_t i = 0; i < N - twins->leading->config.k; i++)
            best += values[i];
        assert_close(totals.best_loss, best, 1e-11 * largest(N, values));
    }
    matlunch_free(twins->leading);
    matlunch_free(twins->whole);
    free(twins->sum);
    free(twins);
    return share;
}

static void compare_field(struct twins *twins, enum matlunch_field field, size_t length)
{
    double *got = doubles(2 * length), *wanted = got + length;
    play_read(twins->leading, field, got);
    play_read(twins->whole, field, wanted);
    assert_all_close(length, got, wanted, 2e-8 * fmax(largest(length, wanted), 1));
    free(got);
}

static void compare_fields(struct twins *twins)
{
    size_t k = twins->leading->config.k, row = N * oracle_width(twins->leading->config.space);
    compare_field(twins, MATLUNCH_COMPONENTS, k * row);
    compare_field(twins, MATLUNCH_VARIANCES, k);
    compare_field(twins, MATLUNCH_EIGENVALUES, N);
    compare_field(twins, MATLUNCH_DIRECTION, row);
    compare_field(twins, MATLUNCH_SUBSPACE, k * row);
    compare_field(twins, MATLUNCH_DENSITY, N * row);
}

static void twins_play(struct twins *twins, struct matlunch_trial trial)
{
    trial.force = true;
    struct matlunch_report got = play(twins->leading, trial), wanted = play(twins->whole, trial);
    double total = fabs(wanted.totals.total_loss);
    assert_close(got.loss, wanted.loss, 1e-8 * fabs(wanted.loss) + 1e-11 * total);
    assert_close(got.totals.best_loss, wanted.totals.best_loss, 1e-11 * total);
    if (!isnan(wanted.totals.bound))
        assert_close(got.totals.bound, wanted.totals.bound, 1e-8 * total);
    assert_true(sum_is_whole(player_of(twins->whole)->sum));
    twins->rounds++;
    if (!sum_is_whole(player_of(twins->leading)->sum)) {
        /* At this small n, they stay only while something is read that costs the twin more. */
        play_read(twins->leading, MATLUNCH_DENSITY, twins->density);
        twins->leading_rounds++;
    }
    if (twins->sum && trial.kind == MATLUNCH_LOSS)
        cblas_daxpy(N * N, 1, trial.values, 1, twins->sum, 1);
    else if (twins->sum)
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, N, N, trial.rows ? trial.rows : 1, 1,
                    trial.values, N, trial.values, N, 1, twins->sum, N);
}

/* The last round takes what is left. */
static void twins_feed(struct twins *twins, const double *rows, size_t count, size_t block)
{
    for (size_t t = 0; t < count; t += block) {
        size_t size = count - t < block ? count - t : block;
        twins_play(twins, (struct matlunch_trial){MATLUNCH_X, .values = rows + t * N,
                                                  .rows = block > 1 ? size : 0});
    }
    compare_fields(twins);
}

/* Coordinate i has spread (i + 1)^-power, up to `rank`. */
static double *draw_rows(struct draw *draw, size_t count, double power, size_t rank)
{
    double *rows = doubles(count * N);
    for (size_t i = 0; i < count * N; i++)
        rows[i] = i % N < rank ? draw_normal(draw) * pow((double)(i % N + 1), -power) : 0;
    return rows;
}

static void turn_rows(struct draw *draw, size_t count, double *rows)
{
    double *turn = doubles((N + count) * N), *copy = turn + N * N;
    draw_rotation(draw, MATLUNCH_REAL, N, turn);
    memcpy(copy, rows, count * N * sizeof *rows);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, N, N, 1, copy, N, turn, N, 0,
                rows, N);
    free(turn);
}

static void rows_and_blocks_agree_in_every_mode(void **state)
{
    (void)state;
    const struct matlunch_config configs[] = {
        {.k = 1},
        {.center = MATLUNCH_OFF},
        {.half_life = 150},
        {.eta = 3, .center = MATLUNCH_OFF},
        {.eta = 1e50, .half_life = 40},
    };
    const size_t blocks[] = {1, 5, 40, 150}, count = 150;
    struct draw draw = {1};
    for (size_t i = 0; i < LENGTH(configs); i++) {
        struct twins *twins = twins_new(configs[i]);
        for (size_t j = 0; j < LENGTH(blocks); j++) {
            double *rows = draw_rows(&draw, count, 1, N);
            twins_feed(twins, rows, count, blocks[j]);
            free(rows);
        }
        assert_true(twins_finish(twins) > 0.3);
    }
}

/* A direction that leaves no residual grows until it leads: wholly outside the Ritz vectors, or
 * half inside a spare one. It comes slowly or in one row, and in the first basis or a random one.
 */
static void a_leader_from_outside_is_found(void **state)
{
    (void)state;
    const size_t count = OLD_ROWS + 200;
    for (unsigned variant = 0; variant < 8; variant++) {
        struct draw draw = {variant};
        double *rows = draw_rows(&draw, count, 1, OLD_RANK);
        memset(rows + OLD_ROWS * N, 0, (count - OLD_ROWS) * N * sizeof *rows);
        for (size_t t = OLD_ROWS; t < count; t++) {
            rows[t * N + N - 1] = variant & 1 && t == OLD_ROWS ? 12 : 0.3;
            rows[t * N + 11] = variant & 2 ? rows[t * N + N - 1] : 0;
        }
        if (variant & 4)
            turn_rows(&draw, count, rows);
        struct twins *twins = twins_new((struct matlunch_config){.eta = 2, .center = MATLUNCH_OFF});
        twins_feed(twins, rows, OLD_ROWS, 4);
        twins_feed(twins, rows + OLD_ROWS * N, count - OLD_ROWS, variant % 3 ? 1 : 10);
        assert_true(twins_finish(twins) > 0.3);
        free(rows);
    }
}

static void play_diagonal(struct twins *twins, const double *diagonal)
{
    double *loss = doubles(N * N);
    cblas_dcopy(N, diagonal, 1, loss, N + 1);
    twins_play(twins, (struct matlunch_trial){MATLUNCH_LOSS, .values = loss});
    free(loss);
}

/* On diag(10, 9, 0.2 ... 0.1), the row 2.5 (e_6 + e_n) makes an eigenvalue of 12.65. */
static void one_row_can_make_a_new_leader(void **state)
{
    (void)state;
    double diagonal[N] = {10, 9}, x[N] = {[5] = 2.5, [N - 1] = 2.5}, variance;
    for (size_t i = 2; i < N; i++)
        diagonal[i] = 0.2 - 0.1 * (double)(i - 2) / (N - 3);
    struct twins *twins =
        twins_new((struct matlunch_config){.k = 1, .eta = 100, .center = MATLUNCH_OFF});
    play_diagonal(twins, diagonal);
    assert_int_equal(twins->leading_rounds, 1);
    twins_feed(twins, x, 1, 1);
    play_read(twins->leading, MATLUNCH_VARIANCES, &variance);
    assert_close(2 * variance, 12.65, 0.001);
    twins_finish(twins);
}

/* A negative loss can sink the leaders, and leave others that the pairs never saw. */
static void signed_matrix_losses_agree(void **state)
{
    (void)state;
    struct draw draw = {5};
    struct twins *twins = twins_new((struct matlunch_config){.eta = 5, .center = MATLUNCH_OFF});
    double diagonal[N], *loss = doubles(N * N);
    for (size_t t = 0; t < 12; t++) {
        for (size_t i = 0; i < N; i++)
            diagonal[i] = t == 6 ? -100.0 * (i < 30) : 10 / (1.0 + (double)i);
        play_diagonal(twins, diagonal);
        draw_hermitian(&draw, MATLUNCH_REAL, N, -0.1, 0.1, loss);
        twins_play(twins, (struct matlunch_trial){MATLUNCH_LOSS, .values = loss});
        compare_field(twins, MATLUNCH_COMPONENTS, K * N);
    }
    assert_true(twins_finish(twins) > 0.3);
    free(loss);
}

/* Repeated rows, a basis in turn and the like tie eigenvalues at the cutoff, or leave too few. */
static void flat_and_tied_spectra_agree(void **state)
{
    (void)state;
    const size_t count = 260;
    struct draw draw = {2};
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        double *rows = draw_stream(&draw, stream, MATLUNCH_REAL, N, count);
        struct twins *twins =
            twins_new((struct matlunch_config){.center = MATLUNCH_OFF, .eta = stream % 2 ? 50 : 0});
        for (size_t t = 0; t < count; t++)
            twins_play(twins, (struct matlunch_trial){MATLUNCH_X, .values = rows + t * N});
        compare_field(twins, MATLUNCH_DENSITY, N * N);
        twins_finish(twins);
        free(rows);
    }
}

/* Six equal eigenvalues lead, so the fourth component shares its eigenspace with two more. */
static void a_tie_across_the_last_component_agrees(void **state)
{
    (void)state;
    double diagonal[N], x[N] = {[20] = 0.1, [150] = 0.1};
    for (size_t i = 0; i < N; i++)
        diagonal[i] = i < 6 ? 5 : 5 / (double)i;
    struct twins *twins = twins_new((struct matlunch_config){.eta = 1e50, .center = MATLUNCH_OFF});
    play_diagonal(twins, diagonal);
    for (int t = 0; t < 5; t++)
        twins_feed(twins, x, 1, 1);
    assert_close(twins_finish(twins), 1, 0);
}

/* The regime changes, then one feature becomes huge, and the learner is loaded again between. */
static void changes_of_regime_scale_and_process_agree(void **state)
{
    (void)state;
    const size_t count = 160;
    struct draw draw = {3};
    struct twins *twins = twins_new((struct matlunch_config){.half_life = 200});
    for (int regime = 0; regime < 4; regime++) {
        double *rows = draw_rows(&draw, count, 1, N);
        turn_rows(&draw, count, rows);
        cblas_dscal(count * N, pow(2, regime), rows, 1);
        cblas_dscal(count, regime == 3 ? 1e9 : 1, rows + 7, N);
        twins_feed(twins, rows, count, regime == 3 ? 80 : 2);
        struct matlunch *loaded = play_reload(twins->leading);
        matlunch_free(twins->leading);
        twins->leading = loaded;
        compare_fields(twins);
        free(rows);
    }
    assert_true(twins_finish(twins) > 0.3);
}

/* Rows, blocks, a matrix, and then a leader from outside. */
static void the_complex_space_agrees(void **state)
{
    (void)state;
    const size_t blocks[] = {110, 1, 1, 40, 5, 1, 20}, length = 2 * N;
    struct draw draw = {6};
    struct twins *twins = twins_new((struct matlunch_config){
        .space = MATLUNCH_COMPLEX, .eta = 1, .half_life = 300, .center = MATLUNCH_OFF});
    double *values = doubles(N * length);
    struct matlunch_trial trial = {MATLUNCH_X, .values = values, .is_complex = true};
    for (size_t j = 0; j < LENGTH(blocks); j++) {
        for (size_t i = 0; i < blocks[j] * length; i++)
            values[i] =
                i % length < length - 2 ? draw_normal(&draw) / (double)(i % length + 2) * 2 : 0;
        trial.rows = blocks[j] > 1 ? blocks[j] : 0;
        twins_play(twins, trial);
    }
    compare_fields(twins);
    memset(values, 0, length * sizeof *values);
    values[length - 1] = 2;
    trial.rows = 0;
    for (int t = 0; t < 8; t++)
        twins_play(twins, trial);
    draw_hermitian(&draw, MATLUNCH_COMPLEX, N, 0, 1, values);
    trial.kind = MATLUNCH_LOSS;
    twins_play(twins, trial);
    compare_fields(twins);
    assert_close(twins_finish(twins), 1, 0.1);
    free(values);
}

static void the_scale_of_the_data_does_not_matter(void **state)
{
    (void)state;
    const double scales[] = {1e-140, 1e-45, 1e45, 1e95};
    for (size_t i = 0; i < LENGTH(scales); i++) {
        struct twins *twins = twins_new((struct matlunch_config){.center = MATLUNCH_OFF});
        double *rows = draw_rows(&(struct draw){4}, OLD_ROWS, 1, N);
        cblas_dscal(OLD_ROWS * N, scales[i], rows, 1);
        twins_feed(twins, rows, OLD_ROWS, 3);
        twins_finish(twins);
        free(rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_and_blocks_agree_in_every_mode),
        cmocka_unit_test(a_leader_from_outside_is_found),
        cmocka_unit_test(one_row_can_make_a_new_leader),
        cmocka_unit_test(signed_matrix_losses_agree),
        cmocka_unit_test(flat_and_tied_spectra_agree),
        cmocka_unit_test(a_tie_across_the_last_component_agrees),
        cmocka_unit_test(changes_of_regime_scale_and_process_agree),
        cmocka_unit_test(the_complex_space_agrees),
        cmocka_unit_test(the_scale_of_the_data_does_not_matter),
    };
    return cmocka_run_group_tests_name("leading", tests, NULL, NULL);
}
