/* With z = x - mean and A = C + diag(ridge), solve A v = z. The contributions are N z_i v_i, and
 * the blame is N v_i^2 r_i, where r_i = 1/(A^-1)_ii is the scatter that the other features leave
 * unexplained in feature i.
 *
 * The ridge keeps collinear and constant features finite. Each feature's is in proportion to that
 * feature's own size, and a Cholesky factorisation is indifferent to scaling, so units drop out.
 *
 * The factor follows C by rank-one updates. Those cannot follow the ridge, which drifts, so a solve
 * corrects for the drift: v does not depend on when the factor was made. */
#include "lib/stages/distance.h"

#include "lib/stages/centre.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>

#define RIDGE_SHARE 1e-11     /* of a feature's scatter: well above the round-off in C */
#define LEAST_RIDGE 1e-315    /* for a feature that has only ever been 0 */
#define LEAST_SCATTER 1e-309  /* below it, underflow has taken the digits of a sum of squares */
#define DEVIATION_LIMIT 1e12  /* in standard deviations: what a constant that moves counts as */
#define DRIFT_LIMIT 0.25      /* of the ridge; each correction gains at least this factor */
#define SOLVE_TOLERANCE 1e-10 /* of the squared distance */
#define GROWTH_LIMIT 1e4      /* of an r_i in one update, past which cancellation spoils it */

enum {
    CORRECTION_LIMIT = 24,
    LEAST_LIFETIME = 256, /* in updates; n if that is more, so that factorising costs O(n^2) each */
};

struct distance {
    size_t updates_left; /* before the factor is made afresh */
    size_t patience;     /* updates that it will still follow if no distance is asked for */
    bool has_unexplained;
    double share; /* RIDGE_SHARE, unless C needed more to be definite */

    /* n each. */
    double *scatter;     /* the diagonal of C */
    double *ridge;       /* the one in the factor */
    double *drift;       /* that, less the ridge that is due now */
    double *limit;       /* on a deviation */
    double *unexplained; /* r, once blame has been asked for */

    /* CHUNK_ROWS x n each. */
    double *deviations, *corrections, *solutions;

    double *factor; /* lower triangular, by columns */
    double storage[];
};

static size_t distance_length(const struct rule *rule, const struct matlunch_config *config)
{
    size_t n = config->n;
    size_t length = sizeof(struct distance) / sizeof(double) + (5 + 3 * CHUNK_ROWS + n) * n;
    return centre_stage.length(rule, config) ? length : 0;
}

static struct distance *cache_of(const struct player *player)
{
    return (struct distance *)player->stages[STAGE_DISTANCE].values;
}

static bool reserve_cache(struct player *player)
{
    struct stage_state *state = &player->stages[STAGE_DISTANCE];
    if (!reserve_doubles(&state->values, state->length))
        return false;
    struct distance *cache = cache_of(player);
    size_t n = player->config->n;
    cache->scatter = cache->storage;
    cache->ridge = cache->scatter + n;
    cache->drift = cache->ridge + n;
    cache->limit = cache->drift + n;
    cache->unexplained = cache->limit + n;
    cache->deviations = cache->unexplained + n;
    cache->corrections = cache->deviations + CHUNK_ROWS * n;
    cache->solutions = cache->corrections + CHUNK_ROWS * n;
    cache->factor = cache->solutions + CHUNK_ROWS * n;
    return true;
}

/* ---- The factor ---- */

/* No feature is known more finely than its last bit. */
static double due_ridge(const struct player *player, size_t i)
{
    const struct distance *cache = cache_of(player);
    double grain = DBL_EPSILON * centre_mean(player)[i];
    return cache->share * cache->scatter[i] + player->ledger->mass * grain * grain + LEAST_RIDGE;
}

static bool factorise_with(struct player *player, double share)
{
    struct distance *cache = cache_of(player);
    size_t n = player->config->n;
    cache->share = share;
    sum_entries(player->sum, cache->factor);
    for (size_t i = 0; i < n; i++) {
        cache->scatter[i] = fmax(cache->factor[i * n + i], 0);
        cache->ridge[i] = due_ridge(player, i);
        cache->drift[i] = 0;
        cache->factor[i * n + i] = cache->scatter[i] + cache->ridge[i];
    }
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)n, cache->factor, (int)n) == 0;
}

/* r_i is 1/|column i of L^-1|^2. Inverting uses the factor up, so it is made once more. */
static bool find_unexplained(struct player *player)
{
    struct distance *cache = cache_of(player);
    size_t n = player->config->n;
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)n, cache->factor, (int)n);
    for (size_t i = 0; i < n; i++) {
        double root = 1 / cblas_dnrm2((int)(n - i), cache->factor + i * n + i, 1);
        cache->unexplained[i] = root * root;
    }
    return factorise_with(player, cache->share);
}

static bool factorise(struct player *player, bool for_blame)
{
    size_t n = player->config->n;
    bool definite = factorise_with(player, RIDGE_SHARE) ||
                    factorise_with(player, 1e3 * RIDGE_SHARE) ||
                    factorise_with(player, 1e6 * RIDGE_SHARE);
    cache_of(player)->updates_left = n > LEAST_LIFETIME ? n : LEAST_LIFETIME;
    cache_of(player)->has_unexplained = for_blame;
    return player->stages[STAGE_DISTANCE].is_set =
               definite && (!for_blame || find_unexplained(player));
}

/* Measures the drift, and says whether the factor will still do. */
static bool factor_serves(const struct player *player, bool for_blame)
{
    struct distance *cache = cache_of(player);
    if (!player->stages[STAGE_DISTANCE].is_set || (for_blame && !cache->has_unexplained))
        return false;
    for (size_t i = 0; i < player->config->n; i++) {
        cache->drift[i] = cache->ridge[i] - due_ridge(player, i);
        if (!(fabs(cache->drift[i]) <= DRIFT_LIMIT * cache->ridge[i]))
            return false;
    }
    return true;
}

/* Multiplies each of `count` rows by the inverse of the matrix that was factorised. */
static void divide(const struct distance *cache, int n, int count, double *rows)
{
    const enum CBLAS_TRANSPOSE passes[] = {CblasNoTrans, CblasTrans};
    for (int i = 0; i < 2; i++) {
        if (count == 1)
            cblas_dtrsv(CblasColMajor, CblasLower, passes[i], CblasNonUnit, n, cache->factor, n,
                        rows, 1);
        else
            cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, passes[i], CblasNonUnit, n, count, 1,
                        cache->factor, n, rows, n);
    }
}

/* ---- Describing rows ---- */

/* With F the matrix that was factorised, v is the sum over j of (F^-1 drift)^j F^-1 z. */
static void solve(struct distance *cache, size_t n, size_t count)
{
    memcpy(cache->corrections, cache->deviations, count * n * sizeof(double));
    memset(cache->solutions, 0, count * n * sizeof(double));
    bool is_done = false;
    for (int j = 0; j < CORRECTION_LIMIT && !is_done; j++) {
        divide(cache, (int)n, (int)count, cache->corrections);
        is_done = true;
        for (size_t at = 0; at < count * n; at += n) {
            const double *z = cache->deviations + at;
            double *term = cache->corrections + at, *v = cache->solutions + at, change = 0;
            for (size_t i = 0; i < n; i++) {
                v[i] += term[i];
                change += fabs(z[i] * term[i]);
                term[i] *= cache->drift[i];
            }
            is_done &= change <= SOLVE_TOLERANCE * values_dot(z, v, n) || values_peak(term, n) == 0;
        }
    }
}

/* Whether the scatter is too small for a double, and so is the square of this row, which is not 0.
 */
static bool has_underflowed(const struct player *player, const double *deviation)
{
    size_t n = player->config->n;
    if (values_peak(cache_of(player)->scatter, n) >= LEAST_SCATTER)
        return false;
    double peak = 0;
    for (size_t i = 0; i < n; i++)
        peak = fmax(peak, fabs(centre_mean(player)[i] + deviation[i]));
    return peak > 0 && peak < sqrt(LEAST_SCATTER);
}

static void write_unknown(const struct matlunch_report *report, size_t n, size_t row)
{
    double *const *wanted = report->fields;
    if (wanted[MATLUNCH_DISTANCE])
        wanted[MATLUNCH_DISTANCE][row] = NAN;
    for (size_t i = row * n; i < (row + 1) * n; i++) {
        if (wanted[MATLUNCH_CONTRIBUTIONS])
            wanted[MATLUNCH_CONTRIBUTIONS][i] = NAN;
        if (wanted[MATLUNCH_BLAME])
            wanted[MATLUNCH_BLAME][i] = NAN;
    }
}

/* Collinear features share their ridges, so a row that breaks their relation has a blame that the
 * drift of all of them moves, by up to N v' |drift| v. Such rows are rare: learning one ends it. */
static bool drift_moves_blame(const struct player *player, size_t count)
{
    const struct distance *cache = cache_of(player);
    size_t n = player->config->n;
    for (const double *v = cache->solutions; v < cache->solutions + count * n; v += n) {
        double effect = 0;
        for (size_t i = 0; i < n; i++)
            effect += v[i] * fabs(cache->drift[i]) * v[i];
        if (player->ledger->mass * effect > (double)n)
            return true;
    }
    return false;
}

/* False if the distance is not finite. The drift is taken off r_i as if feature i stood alone. */
static bool write_row(const struct player *player, const double *z, const double *v, size_t row,
                      const struct matlunch_report *report)
{
    const struct distance *cache = cache_of(player);
    double *const *wanted = report->fields;
    size_t n = player->config->n;
    double mass = player->ledger->mass, square = mass * values_dot(z, v, n);
    if (wanted[MATLUNCH_DISTANCE])
        wanted[MATLUNCH_DISTANCE][row] = sqrt(fmax(square, 0));
    for (size_t i = 0; wanted[MATLUNCH_CONTRIBUTIONS] && i < n; i++)
        wanted[MATLUNCH_CONTRIBUTIONS][row * n + i] = mass * (z[i] * v[i]);
    for (size_t i = 0; wanted[MATLUNCH_BLAME] && i < n; i++)
        wanted[MATLUNCH_BLAME][row * n + i] =
            mass * (v[i] * (cache->unexplained[i] - cache->drift[i])) * v[i];
    if (has_underflowed(player, z))
        write_unknown(report, n, row);
    return isfinite(square);
}

static bool describe_rows(struct player *player, const struct round *round,
                          const struct matlunch_report *report)
{
    struct distance *cache = cache_of(player);
    size_t n = player->config->n;
    bool for_blame = report->fields[MATLUNCH_BLAME];
    if (!factor_serves(player, for_blame) && !factorise(player, for_blame))
        return false;
    /* Following that many costs about as much as factorising again. */
    cache->patience = 2 + n / 32;
    double reach = DEVIATION_LIMIT / sqrt(player->ledger->mass);
    for (size_t i = 0; i < n; i++)
        cache->limit[i] = reach * sqrt(cache->scatter[i] + due_ridge(player, i));

    for (size_t first = 0; first < round->rows; first += CHUNK_ROWS) {
        size_t count = centre_deviations(player, round, first, cache->deviations);
        for (double *z = cache->deviations; z < cache->deviations + count * n; z += n)
            for (size_t i = 0; i < n; i++)
                z[i] = fabs(z[i]) > cache->limit[i] ? copysign(cache->limit[i], z[i]) : z[i];
        solve(cache, n, count);
        if (for_blame && drift_moves_blame(player, count)) {
            if (!factorise(player, true))
                return false;
            solve(cache, n, count);
        }
        for (size_t row = 0; row < count; row++)
            if (!write_row(player, cache->deviations + row * n, cache->solutions + row * n,
                           first + row, report))
                return false;
    }
    return true;
}

enum matlunch_status distance_describe(struct player *player, const struct round *round,
                                       const struct matlunch_report *report,
                                       struct matlunch_error *error)
{
    if (player->ledger->t <= player->config->n) {
        for (size_t row = 0; row < round->rows; row++)
            write_unknown(report, player->config->n, row);
        return MATLUNCH_OK;
    }
    if (!reserve_cache(player))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    if (describe_rows(player, round, report))
        return MATLUNCH_OK;
    return REFUSE(
        error, MATLUNCH_NUMERICAL,
        "the covariance cannot be inverted; leave distance, contributions and blame out of want");
}

/* ---- Following the sum ---- */

/* Sherman and Morrison: with w = F^-1 x, 1/r_i becomes (1/r_i - w_i^2/(keep + x'w))/keep. */
static void update_unexplained(struct distance *cache, size_t n, double keep, const double *x)
{
    double *w = memcpy(cache->solutions, x, n * sizeof *x);
    divide(cache, (int)n, 1, w);
    double divisor = keep + values_dot(x, w, n);
    for (size_t i = 0; i < n; i++) {
        double left = 1 - cache->unexplained[i] * w[i] * w[i] / divisor;
        cache->unexplained[i] *= keep / left;
        cache->has_unexplained &= left >= 1 / GROWTH_LIMIT;
    }
}

/* LL' <- keep LL' + xx', by rotating x into each column in turn. x is used up. */
static void update_factor(double *factor, size_t n, double keep, double *x)
{
    double shrink = sqrt(keep);
    for (size_t j = 0; j < n; j++) {
        double *column = factor + j * n;
        double pivot = hypot(shrink * column[j], x[j]);
        double cosine = shrink * column[j] / pivot;
        double sine = x[j] / pivot;
        column[j] = pivot;
#pragma omp simd
        for (size_t i = j + 1; i < n; i++) {
            double kept = shrink * column[i];
            column[i] = cosine * kept + sine * x[i];
            x[i] = cosine * x[i] - sine * kept;
        }
    }
}

static void distance_follow(struct player *player, const struct round *round, double *values)
{
    struct distance *cache = (struct distance *)values;
    size_t n = player->config->n;
    bool *is_current = &player->stages[STAGE_DISTANCE].is_set;
    *is_current =
        *is_current && round->rows <= cache->patience && round->rows < cache->updates_left;
    if (!*is_current)
        return;
    cache->patience -= round->rows;
    cache->updates_left -= round->rows;
    for (size_t row = 0; row < round->rows; row++) {
        double *x = cache->corrections, root = sqrt(round->scales[row]);
        for (size_t i = 0; i < n; i++) {
            x[i] = root * round->values[row * n + i];
            cache->scatter[i] = player->keep * cache->scatter[i] + x[i] * x[i];
            cache->ridge[i] *= player->keep;
        }
        if (cache->has_unexplained)
            update_unexplained(cache, n, player->keep, x);
        update_factor(cache->factor, n, player->keep, x);
    }
}

const struct stage distance_stage = {.length = distance_length, .follow = distance_follow};
