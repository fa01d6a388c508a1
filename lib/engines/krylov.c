#include "lib/engines/krylov.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

#include "lib/core/dice.h"
#include "lib/engines/spectral.h"
#include "lib/krylov/compact.h"
#include "lib/krylov/lanczos.h"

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

/* Relative to the comparator, or to the sum's unit if that is more. */
static const double comparator_tolerance = 1e-7;

/* The length of the noise that is added to a warm start. Without it, a run could stay inside an
 * invariant subspace. */
static const double warm_noise = 0.1;

struct krylov {
    struct compact *compact;
    struct lanczos *lanczos;
};

static size_t krylov_memory_bound(const struct matlunch_config *config)
{
    return sizeof(struct krylov) + compact_memory(config->n) + lanczos_memory(config->n) +
           sum_memory_bound(config->space, config->n);
}

/* A run to the limit, at up to 4 n^2 a step, a second for the rule, and then a decomposition. */
static double krylov_work_bound(const struct matlunch_config *config)
{
    double n = (double)config->n, kept = (double)lanczos_vector_limit(config->n);
    return 4 * n * n * ((double)lanczos_step_limit(config->n) + kept) + 5 * kept * kept * kept +
           10 * n * n * n;
}

static bool krylov_open(struct matlunch *learner)
{
    struct krylov *krylov = learner->engine_state = malloc(sizeof *krylov);
    if (!krylov)
        return false;
    *krylov = (struct krylov){compact_new(learner->config.n), lanczos_new(learner->config.n)};
    return krylov->compact && krylov->lanczos && spectral_engine.open(learner);
}

static void krylov_close(struct matlunch *learner)
{
    struct krylov *krylov = learner->engine_state;
    if (krylov) {
        compact_free(krylov->compact);
        lanczos_free(krylov->lanczos);
    }
    free(krylov);
    spectral_engine.close(learner);
}

/* The need to diagonalise shows only after the sum has changed, too late to fail for memory. */
static enum matlunch_status krylov_prepare(struct matlunch *learner, bool needs_spectrum)
{
    (void)needs_spectrum;
    return sum_reserve_spectrum(learner->sum) ? MATLUNCH_OK : MATLUNCH_NO_MEMORY;
}

/* Writes this t's Gaussian vector to `spare`. */
static double *draw(struct matlunch *learner, enum dice_purpose purpose)
{
    struct dice dice = dice_for(learner->config.seed, learner->ledger.t, purpose);
    dice_gaussians(&dice, learner->spare, learner->config.n);
    return learner->spare;
}

struct square {
    size_t n;
    const double *entries;
};

static void multiply_square(const void *matrix, const double *x, double *y)
{
    const struct square *square = matrix;
    cblas_dsymv(CblasRowMajor, CblasLower, square->n, 1, square->entries, square->n, x, 1, 1, y, 1);
}

/* A run's extremes lie within the loss's own, so a valid loss always passes. */
static enum matlunch_status krylov_check_range(struct matlunch *learner, const struct term *loss,
                                               bool *inside)
{
    struct krylov *krylov = learner->engine_state;
    struct square square = {learner->config.n, loss->values};
    double lowest, highest;
    lanczos_start(krylov->lanczos, (struct linear_map){multiply_square, &square},
                  draw(learner, DICE_SOLVER));
    lanczos_extremes(krylov->lanczos, square.n <= SMALL_DIMENSION ? SMALL_RANGE_STEPS : RANGE_STEPS,
                     &lowest, &highest);
    *inside = lowest >= -RANGE_SLACK && highest <= 1 + RANGE_SLACK;
    return MATLUNCH_OK;
}

static enum matlunch_status krylov_charge(struct matlunch *learner, struct round *round,
                                          struct matlunch_error *error)
{
    (void)error;
    round->loss = term_along(&learner->config, &round->instance, learner->issued, learner->spare);
    return MATLUNCH_OK;
}

static enum matlunch_status krylov_add(struct matlunch *learner, const struct round *round)
{
    if (sum_is_diagonalised(learner->sum) && round->increment.kind == TERM_DYAD &&
        learner->ledger.t % RETRY_PERIOD)
        return spectral_engine.add(learner, round);
    spectral_accumulate(learner, &round->increment);
    return MATLUNCH_OK;
}

static void multiply_compact(const void *matrix, const double *x, double *y)
{
    compact_multiply(matrix, x, y);
}

static void start_run(struct krylov *krylov, const double *triangle, double tolerance,
                      const double *start)
{
    compact_load(krylov->compact, triangle, tolerance);
    lanczos_start(krylov->lanczos, (struct linear_map){multiply_compact, krylov->compact}, start);
}

/* What tolerances are measured in: the largest loss, 1, unless the whole trace is less. */
static double unit_of(size_t n, const double *triangle)
{
    double trace = 0;
    for (size_t i = 0; i < n; triangle += ++i)
        trace += fabs(triangle[i]);
    return fmin(trace, 1);
}

/* No loss lowers the least eigenvalue, so the last one is safe to scale the tolerance by. */
static void krylov_settle(struct matlunch *learner, const struct round *round)
{
    struct krylov *krylov = learner->engine_state;
    double *best = &learner->ledger.best_loss;
    if (!sum_is_diagonalised(learner->sum)) {
        const double *triangle = sum_triangle(learner->sum);
        double tolerance = comparator_tolerance * fmax(*best, unit_of(learner->config.n, triangle));
        size_t steps = round->increment.kind == TERM_DYAD ? DYAD_STEPS : SIZE_MAX;
        start_run(krylov, triangle, tolerance, draw(learner, DICE_DIRECTION));
        if (lanczos_least(krylov->lanczos, tolerance, steps, best))
            return;
    }
    if (sum_diagonalise(learner->sum) == MATLUNCH_OK)
        *best = sum_eigenvalues(learner->sum)[0];
}

/* `settle` has either left its run to be continued, or diagonalised the sum. */
void krylov_issue_decay(struct matlunch *learner, double rate)
{
    struct krylov *krylov = learner->engine_state;
    size_t n = learner->config.n;
    double *u = learner->issued, *coordinates = learner->along;
    if (learner->ledger.t == 0) {
        cblas_dcopy(n, draw(learner, DICE_DIRECTION), 1, u, 1);
    } else if ((sum_is_diagonalised(learner->sum) || !lanczos_decay(krylov->lanczos, rate, u)) &&
               sum_diagonalise(learner->sum) == MATLUNCH_OK) {
        sum_to_eigenbasis(learner->sum, 1, draw(learner, DICE_DIRECTION), coordinates);
        const double *eigenvalues = sum_eigenvalues(learner->sum);
        for (size_t i = 0; i < n; i++)
            coordinates[i] *= exp(-rate * (eigenvalues[i] - eigenvalues[0]));
        sum_from_eigenbasis(learner->sum, 1, coordinates, u);
    }
    cblas_dscal(n, 1 / cblas_dnrm2(n, u, 1), u, 1);
}

void krylov_issue_leader(struct matlunch *learner, const double *triangle, double tolerance)
{
    struct krylov *krylov = learner->engine_state;
    size_t n = learner->config.n;
    double *start = draw(learner, DICE_SOLVER), least;
    cblas_daxpy(n, sqrt((double)n) / warm_noise, learner->issued, 1, start, 1);
    tolerance *= unit_of(n, triangle);
    start_run(krylov, triangle, tolerance, start);
    lanczos_least(krylov->lanczos, tolerance, lanczos_vector_limit(n), &least);
    lanczos_least_vector(krylov->lanczos, learner->issued);
}

const struct engine krylov_engine = {
    .memory_bound = krylov_memory_bound,
    .work_bound = krylov_work_bound,
    .open = krylov_open,
    .close = krylov_close,
    .pack = spectral_pack,
    .unpack = spectral_unpack,
    .accumulate = spectral_accumulate,
    .prepare = krylov_prepare,
    .check_range = krylov_check_range,
    .charge = krylov_charge,
    .add = krylov_add,
    .settle = krylov_settle,
};
