/* Totals and predictions on features of very different sizes, and on data that is tiny throughout.
 * The oracle is Jacobi's method in extended precision, which finds each eigenvalue of a definite
 * matrix to its own size. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/support/check.h"
#include "tests/unit/support/draw.h"
#include "tests/unit/support/play.h"

enum {
    MOST = 48,
    SWEEPS = 12
};

struct eigensystem {
    size_t n;
    long double matrix[MOST][MOST], vectors[MOST][MOST]; /* row i of `vectors` is u_i */
    size_t order[MOST];                                  /* by ascending eigenvalue */
};

static void rotate(long double *a, long double *b, long double cosine, long double sine)
{
    long double first = *a;
    *a = cosine * first - sine * *b;
    *b = sine * first + cosine * *b;
}

static void clear_entry(struct eigensystem *e, size_t p, size_t q)
{
    long double ratio = (e->matrix[q][q] - e->matrix[p][p]) / (2 * e->matrix[p][q]);
    long double tangent = copysignl(1, ratio) / (fabsl(ratio) + hypotl(1, ratio));
    long double cosine = 1 / hypotl(1, tangent), sine = tangent * cosine;
    for (size_t i = 0; i < e->n; i++)
        rotate(&e->matrix[i][p], &e->matrix[i][q], cosine, sine);
    for (size_t i = 0; i < e->n; i++) {
        rotate(&e->matrix[p][i], &e->matrix[q][i], cosine, sine);
        rotate(&e->vectors[p][i], &e->vectors[q][i], cosine, sine);
    }
    e->matrix[p][q] = e->matrix[q][p] = 0;
}

/* Of the sum of xx' over `count` rows. Release it with free. */
static struct eigensystem *eigensystem_of(size_t n, size_t count, const double *rows)
{
    struct eigensystem *e = calloc(1, sizeof *e);
    assert_non_null(e);
    e->n = n;
    for (size_t i = 0; i < n; i++) {
        e->vectors[i][i] = 1;
        for (size_t j = 0; j < n; j++)
            for (size_t t = 0; t < count; t++)
                e->matrix[i][j] += (long double)rows[t * n + i] * rows[t * n + j];
    }
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (size_t p = 0; p < n; p++)
            for (size_t q = p + 1; q < n; q++)
                if (e->matrix[p][q] != 0)
                    clear_entry(e, p, q);
    for (size_t i = 0; i < n; i++) {
        size_t rank = 0;
        for (size_t j = 0; j < n; j++)
            rank += e->matrix[j][j] < e->matrix[i][i];
        e->order[rank] = i;
    }
    return e;
}

static double least_total(const struct eigensystem *e, size_t count)
{
    long double total = 0;
    for (size_t rank = 0; rank < count; rank++)
        total += e->matrix[e->order[rank]][e->order[rank]];
    return (double)total;
}

/* The squared length of x along the `count` least eigenvectors. */
static double least_part(const struct eigensystem *e, size_t count, const double *x)
{
    long double total = 0;
    for (size_t rank = 0; rank < count; rank++) {
        long double along = 0;
        for (size_t i = 0; i < e->n; i++)
            along += e->vectors[e->order[rank]][i] * x[i];
        total += along * along;
    }
    return (double)total;
}

/* Correlated features in no order of size: two are `stretch` and its root times the others. */
static double *draw_graded(size_t n, size_t count, double stretch, double scale)
{
    struct draw draw = {n};
    double *rows = doubles(count * n);
    for (double *x = rows; x < rows + count * n; x += n) {
        double shared = draw_normal(&draw);
        for (size_t i = 0; i < n; i++) {
            double size = i == n / 2 ? stretch : i == n - 1 ? sqrt(stretch) : 1 / (1.0 + (double)i);
            x[i] = (shared + draw_normal(&draw)) * size * scale;
        }
    }
    return rows;
}

/* A complex learner gets a phase on each feature and on each row, which changes no total. */
static struct matlunch_report play_row(struct matlunch *learner, const double *rows, size_t t)
{
    const struct matlunch_config *config = matlunch_config_of(learner);
    const double *x = rows + t * config->n;
    double turned[2 * MOST];
    for (size_t i = 0; i < config->n; i++) {
        turned[2 * i] = x[i] * cos((double)(i + t));
        turned[2 * i + 1] = x[i] * sin((double)(i + t));
    }
    return play_x(learner, config->space == MATLUNCH_COMPLEX ? turned : x);
}

struct contestant {
    struct matlunch_config config;
    bool follows_leader; /* so its loss is the row's part along the least eigenvectors */
    bool needs_range;
};

static void check_graded(struct contestant contestant, size_t n, double stretch)
{
    const size_t count = 2 * n + 20, kept = contestant.config.k ? n - contestant.config.k : 1;
    double *rows = draw_graded(n, count + 1, stretch, contestant.needs_range ? 0.1 / stretch : 1);
    struct eigensystem *wanted = eigensystem_of(n, count, rows);
    contestant.config.n = n;
    struct matlunch *learner = play_new(contestant.config);
    for (size_t t = 0; t < count; t++) {
        struct matlunch_totals totals = play_row(learner, rows, t).totals;
        assert_false(!contestant.needs_range && totals.regret > totals.bound);
    }
    assert_close(matlunch_totals_of(learner).best_loss / least_total(wanted, kept), 1, 1e-9);
    struct matlunch *both[] = {learner, play_reload(learner)};
    for (size_t i = 0; i < 2; i++) {
        double loss = play_row(both[i], rows, count).loss;
        if (contestant.follows_leader)
            assert_close(loss / least_part(wanted, kept, rows + count * n), 1, 1e-8);
        matlunch_free(both[i]);
    }
    free(wanted);
    free(rows);
}

static void graded_features_leave_totals_and_predictions_right(void **state)
{
    (void)state;
    const struct contestant contestants[] = {
        {.config = {.learner = "ftl"}, .follows_leader = true},
        {.config = {.learner = "ftl", .space = MATLUNCH_COMPLEX}, .follows_leader = true},
        {.config = {.learner = "pca", .k = 2, .eta = 1e50, .center = MATLUNCH_OFF},
         .follows_leader = true},
        {.config = {.learner = "pca", .k = 3, .center = MATLUNCH_OFF}},
        {.config = {.learner = "pca", .k = 2, .space = MATLUNCH_COMPLEX, .center = MATLUNCH_OFF}},
        {.config = {.learner = "hedge"}},
        {.config = {.learner = "fpl"}, .needs_range = true},
        {.config = {.learner = "sketch"}, .needs_range = true},
        {.config = {.learner = "fpl-fixed", .eta = 1}, .needs_range = true},
    };
    const double stretches[] = {1e6, 1e10, 1e18, 1e60};
    for (size_t i = 0; i < LENGTH(contestants); i++) {
        for (size_t j = 0; j < LENGTH(stretches); j++)
            check_graded(contestants[i], 5, stretches[j]);
        check_graded(contestants[i], MOST, stretches[i % LENGTH(stretches)]);
    }
}

/* Large enough for the far field. The copy that is loaded decomposes afresh. */
static void updates_of_a_large_graded_sum_keep_its_small_eigenvalues(void **state)
{
    (void)state;
    const size_t n = 390, first = 2 * n, count = first + 12;
    double *rows = draw_graded(n, count + 1, 1e8, 1);
    struct matlunch *learner = NEW_LEARNER("ftl", .n = n);
    play(learner, (struct matlunch_trial){MATLUNCH_X, .values = rows, .rows = first});
    for (size_t t = first; t < count; t++)
        play_x(learner, rows + t * n);
    struct matlunch *loaded = play_reload(learner);
    struct matlunch_report got = play_x(learner, rows + count * n),
                           wanted = play_x(loaded, rows + count * n);
    assert_close(got.loss / wanted.loss, 1, 1e-8);
    assert_close(got.totals.best_loss / wanted.totals.best_loss, 1, 1e-10);
    matlunch_free(learner);
    matlunch_free(loaded);
    free(rows);
}

static void the_bound_holds_beside_a_time_column(void **state)
{
    (void)state;
    struct draw draw = {1};
    struct matlunch *learner = NEW_LEARNER("pca", .n = 4, .k = 2);
    for (int t = 0; t < 30000; t++) {
        double x[4] = {1.7e9 + 60 * t, draw_normal(&draw), 0.3 * draw_normal(&draw),
                       0.01 * draw_normal(&draw)};
        struct matlunch_totals totals = play_x(learner, x).totals;
        assert_true(totals.regret <= totals.bound);
    }
    assert_close(matlunch_totals_of(learner).best_loss, 30000 * 0.0901, 100);
    matlunch_free(learner);
}

/* The graded method is for semidefinite sums, and must not clip a small negative eigenvalue. */
static void a_small_negative_eigenvalue_stays_negative(void **state)
{
    (void)state;
    const double loss[9] = {1, 2, 0, 2, 1, 0, 0, 0, 1e15};
    struct matlunch *learner = NEW_LEARNER("hedge", .n = 3);
    assert_close(play_loss(learner, loss).totals.best_loss, -1, 1e-9);
    matlunch_free(learner);
}

/* A fixed rate does not scale with the data, so then only the comparator does. */
static void check_tiny(struct matlunch_config config, double scale, double tolerance)
{
    const size_t count = config.n + 30;
    double *rows = draw_graded(config.n, count, 1, 0.05);
    double *tiny_rows = draw_graded(config.n, count, 1, 0.05 * scale);
    struct matlunch *usual = play_new(config), *tiny = play_new(config);
    for (size_t t = 0; t < count; t++) {
        struct matlunch_totals wanted = play_row(usual, rows, t).totals;
        struct matlunch_totals got = play_row(tiny, tiny_rows, t).totals;
        assert_close(got.best_loss / scale / scale, wanted.best_loss,
                     tolerance * wanted.total_loss);
        if (!config.eta)
            assert_close(got.total_loss / scale / scale, wanted.total_loss,
                         tolerance * wanted.total_loss);
    }
    matlunch_free(usual);
    matlunch_free(tiny);
    free(rows);
    free(tiny_rows);
}

static void tiny_data_gives_the_same_totals_scaled(void **state)
{
    (void)state;
    const double scales[] = {1e-70, 1e-100, 1e-150};
    for (size_t i = 0; i < LENGTH(scales); i++) {
        for (size_t n = 3; n <= MOST; n += MOST - 3) {
            const struct matlunch_config configs[] = {
                {.learner = "sketch", .n = n, .eta = 1},
                {.learner = "fpl-fixed", .n = n, .eta = 1},
                {.learner = "hedge", .n = n},
                {.learner = "hedge", .n = n, .space = MATLUNCH_COMPLEX},
                {.learner = "pca", .n = n, .k = 2},
            };
            for (size_t j = 0; j < LENGTH(configs); j++)
                check_tiny(configs[j], scales[i], configs[j].eta ? 1e-6 : 1e-9);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(graded_features_leave_totals_and_predictions_right),
        cmocka_unit_test(updates_of_a_large_graded_sum_keep_its_small_eigenvalues),
        cmocka_unit_test(the_bound_holds_beside_a_time_column),
        cmocka_unit_test(a_small_negative_eigenvalue_stays_negative),
        cmocka_unit_test(tiny_data_gives_the_same_totals_scaled),
    };
    return cmocka_run_group_tests_name("scales", tests, NULL, NULL);
}
