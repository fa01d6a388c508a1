#include "lib/engines/krylov.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

#include "lib/base/rng.h"
#include "lib/engines/spectral.h"
#include "lib/numerics/krylov/compact.h"
#include "lib/numerics/krylov/lanczos.h"

enum {
    /* The lazy eigenbasis follows a dyad for less than the cost of this many steps. */
    DYAD_STEPS = 256,
    /* Once it has taken over, Lanczos is tried again after this many trials. */
    RETRY_PERIOD = 256,
    /* Steps of the search for an eigenvalue out of range: fewer where they cost more. */
    RANGE_STEPS = 8,
    SMALL_RANGE_STEPS = 32,
    SMALL_DIMENSION = 256,
};

/* The comparator's tolerance, relative to itself or to the sum's unit if that is more, and the odds
 * of missing it. Each factor of ten in the odds lengthens a long run by about a tenth. */
static const double tight_tolerance = 1e-7, small_odds = 1e-5, large_odds = 0.1;

/* For dense losses above SMALL_DIMENSION, relative to the lesser of the least diagonal entry and
 * its root. The run starts warm, so its error is usually far smaller. */
static const double loose_tolerance = 0.05;

/* The length of the noise that is added to a warm start. Without it, a run could stay inside an
 * invariant subspace. */
static const double warm_noise = 0.25;

struct krylov {
    struct compact *compact;
    struct lanczos *lanczos;
    double scale;      /* by which the matrix of the last run was divided */
    bool is_from_draw; /* whether that run started from this t's direction */
    double *warm;      /* the least eigenvector at the last loose run, or zeros */
};

static size_t krylov_memory_bound(const struct rule *rule, const struct matlunch_config *config)
{
    (void)rule;
    return sizeof(struct krylov) + config->n * sizeof(double) + compact_memory(config->n) +
           lanczos_memory(config->n) + sum_memory_bound(config->space, config->n);
}

/* A run to the limit, at up to 4 n^2 a step, a second for the rule, and then a decomposition. */
static double krylov_work_bound(const struct matlunch_config *config)
{
    double n = (double)config->n, kept = (double)lanczos_vector_limit(config->n);
    return 4 * n * n * ((double)lanczos_step_limit(config->n) + kept) + 5 * kept * kept * kept +
           10 * n * n * n;
}

static bool krylov_open(struct player *player)
{
    struct krylov *krylov = player->engine_state =
        calloc(1, sizeof *krylov + player->config->n * sizeof(double));
    if (!krylov)
        return false;
    krylov->warm = (double *)(krylov + 1);
    krylov->compact = compact_new(player->config->n);
    krylov->lanczos = lanczos_new(player->config->n);
    return krylov->compact && krylov->lanczos;
}

static void krylov_close(struct player *player)
{
    struct krylov *krylov = player->engine_state;
    if (krylov) {
        compact_free(krylov->compact);
        lanczos_free(krylov->lanczos);
    }
    free(krylov);
}

/* The need to diagonalise shows only after the sum has changed, too late to fail for memory. */
static enum matlunch_status krylov_prepare(struct player *player, bool needs_spectrum)
{
    (void)needs_spectrum;
    return sum_reserve_spectrum(player->sum) ? MATLUNCH_OK : MATLUNCH_NO_MEMORY;
}

/* Writes this t's Gaussian vector to `spare`. */
static double *draw(struct player *player, enum rng_purpose purpose)
{
    struct rng rng = rng_for(player->config->seed, player->ledger->t, purpose);
    rng_gaussians(&rng, player->spare, player->config->n);
    return player->spare;
}

struct square {
    size_t n;
    const double *entries;
};

static void multiply_square(void *matrix, const double *x, double *y)
{
    const struct square *square = matrix;
    cblas_dsymv(CblasRowMajor, CblasLower, square->n, 1, square->entries, square->n, x, 1, 1, y, 1);
}

/* A run's extremes lie within the loss's own, so a valid loss always passes. */
static enum matlunch_status krylov_check_range(struct player *player, const struct term *loss,
                                               bool *inside)
{
    struct krylov *krylov = player->engine_state;
    struct square square = {player->config->n, loss->values};
    double lowest, highest;
    lanczos_start(krylov->lanczos, (struct linear_map){multiply_square, &square},
                  draw(player, RNG_SOLVER));
    lanczos_extremes(krylov->lanczos, square.n <= SMALL_DIMENSION ? SMALL_RANGE_STEPS : RANGE_STEPS,
                     &lowest, &highest);
    *inside = lowest >= -RANGE_SLACK && highest <= 1 + RANGE_SLACK;
    return MATLUNCH_OK;
}

static enum matlunch_status krylov_charge(struct player *player, struct round *round,
                                          struct matlunch_error *error)
{
    (void)error;
    round->loss = term_along(player->config, &round->instance, player_draw(player), player->spare);
    return MATLUNCH_OK;
}

static enum matlunch_status krylov_add(struct player *player, const struct round *round)
{
    if (sum_is_diagonalised(player->sum) && round->increment.kind == TERM_DYAD &&
        player->ledger->t % RETRY_PERIOD)
        return spectral_engine.add(player, round);
    sum_accumulate(player->sum, round->keep, &round->increment);
    return MATLUNCH_OK;
}

static void multiply_compact(void *matrix, const double *x, double *y)
{
    compact_multiply(matrix, x, y);
}

static void start_run(struct krylov *krylov, const double *start)
{
    lanczos_start(krylov->lanczos, (struct linear_map){multiply_compact, krylov->compact}, start);
}

/* Runs from this t's direction or, if it is given, from a unit vector plus noise. */
static bool find_least(struct player *player, const double *triangle, const double *warm,
                       struct lanczos_goal goal, double copy_tolerance, double *least)
{
    struct krylov *krylov = player->engine_state;
    size_t n = player->config->n;
    double *start = draw(player, warm ? RNG_SOLVER : RNG_DIRECTION);
    if (warm) {
        cblas_daxpy(n, sqrt((double)n) / warm_noise, warm, 1, start, 1);
        goal.odds *= warm_noise;
    }
    krylov->is_from_draw = !warm;
    krylov->scale = compact_load(krylov->compact, triangle, copy_tolerance);
    goal.tolerance /= krylov->scale;
    start_run(krylov, start);
    bool is_sure = lanczos_least(krylov->lanczos, goal, least);
    *least *= krylov->scale;
    return is_sure;
}

static double odds_for(size_t n)
{
    return n <= SMALL_DIMENSION ? small_odds : large_odds;
}

/* The least positive entry of the diagonal, or infinity. */
static double least_diagonal(size_t n, const double *triangle)
{
    double least = INFINITY;
    for (size_t i = 0; i < n; triangle += ++i)
        least = triangle[i] > 0 ? fmin(least, triangle[i]) : least;
    return least;
}

/* No loss lowers the least eigenvalue, so the last one is safe to scale the tolerance by. */
static bool find_comparator(struct player *player, bool is_dyad, double *least)
{
    struct krylov *krylov = player->engine_state;
    size_t n = player->config->n;
    const double *triangle = sum_triangle(player->sum);
    double diagonal = least_diagonal(n, triangle);
    double tight = tight_tolerance * fmax(player->ledger->best_loss, fmin(diagonal, 1));
    struct lanczos_goal goal = {tight, odds_for(n), is_dyad ? DYAD_STEPS : SIZE_MAX};
    if (is_dyad || n <= SMALL_DIMENSION || isinf(diagonal))
        return find_least(player, triangle, NULL, goal, tight, least);
    goal.tolerance = loose_tolerance * fmin(diagonal, sqrt(diagonal));
    if (!find_least(player, triangle, krylov->warm, goal, 100 * tight, least))
        return false;
    lanczos_least_vector(krylov->lanczos, krylov->warm);
    return true;
}

static void krylov_update_ledger(struct player *player, const struct round *round)
{
    double least;
    if (!sum_is_diagonalised(player->sum) && !sum_is_graded(player->sum) &&
        find_comparator(player, round->increment.kind == TERM_DYAD, &least))
        player->ledger->best_loss = least;
    else if (spectral_engine.prepare(player, true) == MATLUNCH_OK)
        player->ledger->best_loss = sum_eigenvalues(player->sum)[0];
}

/* Continues the comparator's run if it began at this t's direction. */
static bool decay_by_lanczos(struct player *player, double rate, double *u)
{
    struct krylov *krylov = player->engine_state;
    if (!krylov->is_from_draw)
        start_run(krylov, draw(player, RNG_DIRECTION));
    return lanczos_decay(krylov->lanczos, rate * krylov->scale, u);
}

/* `update_ledger` has either made a run, or diagonalised the sum. */
void krylov_issue_decay(struct player *player, double rate)
{
    size_t n = player->config->n;
    double *u = player_draw(player), *coordinates = player->along;
    if (player->ledger->t == 0) {
        cblas_dcopy(n, draw(player, RNG_DIRECTION), 1, u, 1);
    } else if ((sum_is_diagonalised(player->sum) || !decay_by_lanczos(player, rate, u)) &&
               sum_diagonalise(player->sum) == MATLUNCH_OK) {
        sum_to_eigenbasis(player->sum, 1, draw(player, RNG_DIRECTION), coordinates);
        const double *eigenvalues = sum_eigenvalues(player->sum);
        for (size_t i = 0; i < n; i++)
            coordinates[i] *= exp(-rate * (eigenvalues[i] - eigenvalues[0]));
        sum_from_eigenbasis(player->sum, 1, coordinates, u);
    }
    cblas_dscal(n, 1 / cblas_dnrm2(n, u, 1), u, 1);
}

void krylov_issue_leader(struct player *player, const double *triangle, double tolerance)
{
    struct krylov *krylov = player->engine_state;
    size_t n = player->config->n;
    tolerance *= fmin(least_diagonal(n, triangle), 1);
    struct lanczos_goal goal = {tolerance, odds_for(n), lanczos_vector_limit(n)};
    double least;
    find_least(player, triangle, player_draw(player), goal, tolerance, &least);
    lanczos_least_vector(krylov->lanczos, player_draw(player));
}

const struct engine krylov_engine = {
    .memory_bound = krylov_memory_bound,
    .work_bound = krylov_work_bound,
    .open = krylov_open,
    .close = krylov_close,
    .prepare = krylov_prepare,
    .check_range = krylov_check_range,
    .charge = krylov_charge,
    .add = krylov_add,
    .update_ledger = krylov_update_ledger,
};
