/* The first `exact` Ritz pairs have converged, and `rest_bound` is at least every eigenvalue of C
 * on the complement of their vectors. While that is under the cutoff, they hold all that the rule
 * can tell from the trace. Spare pairs follow them, to speed convergence. docs/leading-pairs.md has
 * the method. */
#include "lib/sum/leading.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/kernels/numbers.h"
#include "lib/numerics/leading/certificate.h"
#include "lib/sum/dense.h"
#include "lib/sum/payoff.h"

enum {
    LEAST_DIMENSION = 192,
    MOST_KEPT = 256,
    SPARES = 16,
    LEAST_SPARES = 4,
    RENEWAL_PERIOD = 256, /* terms between products that remove the round-off in the images */
    MOST_CYCLES = 40,     /* of extension and projection in one round */
};

/* A residual may be this share of the way from the cutoff down to the last spare value. One cycle
 * aims to multiply it by `cycle_gain`: further steps gain little before the next projection. */
static const double residual_share = 1e-9, cycle_gain = 2e-4;

/* `rest_bound` must stay under the cutoff by this share of the gap to the first spare value. */
static const double clearance = 0.25;

/* Pairs this far under the cutoff, as a share of the way down to the last spare value, are made
 * exact too. That keeps the gap wide. */
static const double margin = 0.1;

/* Relative to the norm: the least residual that round-off allows, and the least gap, or total of
 * the other eigenvalues, that keeps enough digits. */
static const double least_residual = 1e-14, least_gap = 1e-6;

/* Norms whose squares are safe. */
static const double least_norm = 1e-100, most_norm = 1e100;

struct leading {
    struct spectrum spectrum;
    struct ritz ritz;
    struct certificate certificate;
    size_t exact;
    double trace;
    double rest_bound;
    double gap; /* at the last cutoff that was met; 0 once a term has come */
    size_t age; /* terms since the images were renewed */
    struct payoff payoff;
    double values[];
};

static size_t most_kept(size_t n)
{
    return least(n / 4, MOST_KEPT);
}

bool leading_suits(enum matlunch_space space, size_t n, size_t rank)
{
    return space != MATLUNCH_CLASSICAL && n >= LEAST_DIMENSION && rank + SPARES < most_kept(n);
}

void leading_sit_out(void *self, const struct term *term)
{
    struct leading *leading = self;
    leading->payoff.pause -= payoff_term_cost(&leading->payoff, term);
}

static size_t leading_memory(enum matlunch_space space, size_t n)
{
    return sizeof(struct leading) + n * sizeof(double) +
           ritz_memory(numbers_width(space), n, most_kept(n));
}

static void multiply_entries(void *entries, size_t count, const double *x, double *y)
{
    entries_multiply(entries, count, x, y);
}

static struct spectrum *leading_create(struct entries *entries)
{
    size_t n = entries->n;
    struct leading *leading = calloc(1, sizeof *leading + n * sizeof(double));
    struct block_map map = {multiply_entries, entries};
    if (!leading ||
        !ritz_init(&leading->ritz, numbers_width(entries->space), n, most_kept(n), map)) {
        free(leading);
        return NULL;
    }
    leading->spectrum = (struct spectrum){.entries = entries, .values = leading->values};
    leading->payoff = (struct payoff){.space = entries->space, .n = n};
    return &leading->spectrum;
}

static void leading_destroy(void *self)
{
    ritz_release(&((struct leading *)self)->ritz);
    free(self);
}

static void measure_trace(struct leading *leading)
{
    const double *diagonal = entries_diagonal(leading->spectrum.entries);
    leading->trace = 0;
    for (size_t i = 0; i < leading->ritz.n; i++)
        leading->trace += diagonal[i];
}

/* ---- Finding the pairs ---- */

struct plan {
    size_t exact, kept; /* both 0 if the values will not do */
    double level, gap;
};

/* From the first `count` Ritz values. At least `least_exact` pairs are to be exact. */
static struct plan plan_for(const struct leading *leading, const struct cutoff *cutoff,
                            size_t count, size_t least_exact)
{
    const double *values = leading->ritz.values;
    count = least(count, leading->ritz.most_kept);
    double level = cutoff->level(cutoff, values, count), norm = fabs(values[0]);
    double rest = leading->trace;
    for (size_t i = 0; i < cutoff->rank; i++)
        rest -= values[i];
    if (!(norm > least_norm && norm < most_norm && fabs(rest) > least_gap * norm))
        return (struct plan){0};
    for (size_t exact = least_exact; exact + LEAST_SPARES <= count; exact++) {
        size_t kept = least(exact + SPARES, count);
        double gap = level - values[exact];
        if (gap > margin * (level - values[kept - 1]) && gap > least_gap * norm)
            return (struct plan){exact, kept, level, gap};
    }
    return (struct plan){0};
}

/* Of n values, the last `exact` are set. The others share equally what those leave of the total. */
static void share_rest(const struct leading *leading, double total, double *values)
{
    size_t n = leading->ritz.n, others = n - leading->exact;
    for (size_t i = n; i-- > others;)
        total -= values[i];
    for (size_t i = 0; i < others; i++)
        values[i] = total / (double)others;
}

static void publish(struct leading *leading, struct plan plan)
{
    leading->exact = plan.exact;
    for (size_t i = 0; i < plan.exact; i++)
        leading->values[leading->ritz.n - 1 - i] = leading->ritz.values[i];
    share_rest(leading, leading->trace, leading->values);
    leading->gap = plan.gap;
    leading->spectrum.is_current = true;
}

bool leading_take_over(void *self, const struct backend *backend, struct spectrum *whole,
                       const struct cutoff *cutoff)
{
    struct leading *leading = self;
    struct ritz *ritz = &leading->ritz;
    size_t n = ritz->n;
    if (leading->payoff.pause > 0)
        return false;
    for (size_t i = 0; i < ritz->most_kept; i++)
        ritz->values[i] = whole->values[n - 1 - i];
    measure_trace(leading);
    struct plan plan = plan_for(leading, cutoff, ritz->most_kept, cutoff->rank);
    if (plan.kept < plan.exact + SPARES)
        return false;

    ritz->size = plan.kept;
    memset(ritz->rows, 0, plan.kept * ritz->length * sizeof(double));
    for (size_t i = 0; i < plan.kept; i++)
        ritz->rows[(i * n + n - 1 - i) * ritz->width] = 1;
    backend->from_eigenbasis(whole, plan.kept, ritz->rows, ritz->vectors);
    ritz_renew(ritz);
    whole->is_current = false;
    leading->certificate.reference = ((struct dense *)whole)->work;
    leading->certificate.scratch = ((struct dense *)whole)->vectors;
    certificate_start(&leading->certificate, ritz, entries_packed(whole->entries));
    leading->rest_bound = ritz->values[plan.exact];
    leading->age = 0;
    leading->payoff.credit = payoff_refresh_cost(&leading->payoff);
    ritz->cost = 0;
    publish(leading, plan);
    return true;
}

/* Extends and projects until the residuals are small. The pairs that were exact stay so, since
 * `rest_bound` is about them. */
static struct plan converge(struct leading *leading, const struct cutoff *cutoff)
{
    struct ritz *ritz = &leading->ritz;
    for (int cycle = 0; cycle < MOST_CYCLES && ritz->cost < leading->payoff.credit; cycle++) {
        if (!ritz_project(ritz))
            break;
        struct plan plan = plan_for(leading, cutoff, ritz->size, leading->exact);
        if (!plan.kept && cycle > 0)
            break;
        if (!plan.kept) /* an extension may find the pairs that are missing */
            plan = (struct plan){.exact = ritz->size, .kept = ritz->size};
        if (ritz->size > plan.kept + RITZ_GROWTH || !ritz_has_room(ritz, plan.exact))
            ritz_rotate(ritz, plan.kept);
        double spread = plan.gap > 0 ? plan.level - ritz->values[plan.kept - 1] : 0;
        double tolerance = fmax(residual_share * spread, least_residual * fabs(ritz->values[0]));
        double longest = ritz_residuals(ritz, 0, plan.exact);
        if (longest <= tolerance) {
            if (!ritz->is_rotated)
                ritz_rotate(ritz, plan.kept);
            return plan.gap > 0 ? plan : (struct plan){0};
        }
        ritz_extend(ritz, plan.exact, fmax(tolerance / 2, cycle_gain * longest));
    }
    return (struct plan){0};
}

/* C has at most `exact` eigenvalues above `rest_bound`. If as many converged values lie above it,
 * they are those, and the bound holds beside their vectors. Otherwise it is proved anew. */
static bool certify(struct leading *leading, struct plan *plan, const struct cutoff *cutoff)
{
    struct ritz *ritz = &leading->ritz;
    struct plan needed = plan_for(leading, cutoff, ritz->size, cutoff->rank);
    double last_exact = ritz->values[leading->exact - 1];
    if (needed.kept && needed.exact < plan->exact)
        *plan = needed;
    double limit = plan->level - clearance * plan->gap;
    if (leading->rest_bound > fmin(limit, last_exact - clearance * plan->gap))
        leading->rest_bound =
            certificate_bound(&leading->certificate, ritz,
                              entries_packed(leading->spectrum.entries), plan->exact, limit);
    leading->rest_bound = fmax(leading->rest_bound, ritz->values[plan->exact]);
    return leading->rest_bound <= limit;
}

bool leading_resolve(void *self, const struct cutoff *cutoff)
{
    struct leading *leading = self;
    struct ritz *ritz = &leading->ritz;
    if (leading->gap > 0 && leading->rest_bound + clearance * leading->gap / 2 <=
                                cutoff->level(cutoff, ritz->values, ritz->size))
        return true;
    if (leading->age >= RENEWAL_PERIOD) {
        ritz_renew(ritz);
        leading->age = 0;
    }
    measure_trace(leading);
    struct plan plan = converge(leading, cutoff);
    if (!plan.kept || !certify(leading, &plan, cutoff)) {
        payoff_fail(&leading->payoff);
        leading->spectrum.is_current = false;
        return false;
    }
    leading->payoff.credit -= ritz->cost;
    ritz->cost = 0;
    publish(leading, plan);
    return true;
}

/* ---- Terms ---- */

/* Writes the overlaps of `count` rows with the first `pairs` vectors to the scratch. */
static double *overlaps_of(struct ritz *ritz, size_t count, const double *rows, size_t pairs)
{
    numbers_multiply(ritz->width, count, pairs, ritz->n,
                     (struct factor){rows, ritz->n, CblasNoTrans},
                     (struct factor){ritz->vectors, ritz->n, CblasConjTrans}, ritz->rows);
    return ritz->rows;
}

static double squares_of(size_t count, const double *values)
{
    return cblas_ddot(count, values, 1, values, 1);
}

/* The squared length of x beside the exact vectors. */
static double squares_beside(const struct leading *leading, const double *x, const double *overlaps)
{
    const struct ritz *ritz = &leading->ritz;
    return fmax(squares_of(ritz->length, x) - squares_of(leading->exact * ritz->width, overlaps),
                0);
}

/* The images take the term, and the bound grows by its trace beside the exact vectors. Where
 * products with C are cheaper, or the term is not positive dyads, both are left to leading_resolve.
 */
static bool leading_follow(void *self, double keep, const struct term *term)
{
    struct leading *leading = self;
    struct ritz *ritz = &leading->ritz;
    size_t n = ritz->n, rows = term_rows(term), step = ritz->size * ritz->width;
    payoff_earn(&leading->payoff, payoff_term_cost(&leading->payoff, term));
    leading->gap = 0;
    if (term->kind == TERM_MATRIX || term->kind == TERM_BASIS || term->scale < 0 || 2 * rows > n) {
        leading->age = RENEWAL_PERIOD;
        leading->rest_bound = INFINITY;
        return true;
    }
    double *overlaps = overlaps_of(ritz, rows, term->values, ritz->size);
    leading->rest_bound *= keep;
    for (size_t b = 0; b < rows; b++) {
        double scale = term_row_scale(term, b), *own = overlaps + b * step;
        leading->rest_bound +=
            scale * squares_beside(leading, term->values + b * ritz->length, own);
        cblas_dscal(step, scale, own, 1);
    }
    numbers_accumulate(ritz->width, ritz->size, n, rows,
                       (struct factor){overlaps, ritz->size, CblasConjTrans},
                       (struct factor){term->values, n, CblasNoTrans}, keep, ritz->images);
    ritz->projected = 0;
    leading->age++;
    return true;
}

/* Writes the weights on the exact vectors, from the last entry down, and returns X's trace. */
static double weigh_exact(struct leading *leading, const struct term *term, double *last)
{
    struct ritz *ritz = &leading->ritz;
    size_t n = ritz->n, width = ritz->width, length = ritz->length;
    if (term->kind == TERM_BASIS) {
        for (size_t i = 0; i < leading->exact; i++)
            *last-- = squares_of(width, ritz->vectors + i * length + term->index * width);
        return 1;
    }
    if (term->kind == TERM_DYAD) {
        const double *overlaps = overlaps_of(ritz, 1, term->values, leading->exact);
        for (size_t i = 0; i < leading->exact; i++)
            *last-- = squares_of(width, overlaps + i * width);
        return squares_of(length, term->values);
    }
    numbers_multiply(width, leading->exact, n, n, (struct factor){ritz->vectors, n, CblasNoTrans},
                     (struct factor){term->values, n, CblasTrans}, ritz->rows);
    for (size_t i = 0; i < leading->exact; i++)
        *last-- = cblas_ddot(length, ritz->vectors + i * length, 1, ritz->rows + i * length, 1);
    double trace = 0;
    for (size_t i = 0; i < n; i++)
        trace += term->values[i * (length + width)];
    return trace;
}

static void leading_weigh(void *self, const struct term *term, double *along)
{
    struct leading *leading = self;
    share_rest(leading, weigh_exact(leading, term, along + leading->ritz.n - 1), along);
}

static void leading_weigh_rows(void *self, size_t rows, const double *values, const double *costs,
                               double *totals)
{
    struct leading *leading = self;
    size_t n = leading->ritz.n, width = leading->ritz.width, exact = leading->exact;
    for (size_t first = 0; first < rows; first += n) {
        size_t count = least(n, rows - first);
        const double *overlaps =
            overlaps_of(&leading->ritz, count, values + first * n * width, exact);
        for (size_t b = first; b < first + count; b++) {
            totals[b] = costs[0] * squares_beside(leading, values + b * n * width, overlaps);
            for (size_t j = 0; j < exact * width; j++, overlaps++)
                totals[b] += costs[n - 1 - j / width] * *overlaps * *overlaps;
        }
    }
}

/* ---- Vectors. Pair i has coordinate n - 1 - i. ---- */

static void leading_to_eigenbasis(void *self, size_t count, const double *vectors,
                                  double *coordinates)
{
    struct leading *leading = self;
    size_t n = leading->ritz.n, width = leading->ritz.width, exact = leading->exact;
    const double *overlaps = overlaps_of(&leading->ritz, count, vectors, exact);
    memset(coordinates, 0, count * n * width * sizeof *coordinates);
    for (size_t v = 0; v < count; v++)
        for (size_t i = 0; i < exact; i++)
            memcpy(coordinates + (v * n + n - 1 - i) * width, overlaps + (v * exact + i) * width,
                   width * sizeof *overlaps);
}

static void leading_from_eigenbasis(void *self, size_t count, const double *coordinates,
                                    double *vectors)
{
    struct leading *leading = self;
    struct ritz *ritz = &leading->ritz;
    size_t n = ritz->n, width = ritz->width, exact = leading->exact;
    for (size_t v = 0; v < count; v++)
        for (size_t i = 0; i < exact; i++)
            memcpy(ritz->rows + (v * exact + i) * width, coordinates + (v * n + n - 1 - i) * width,
                   width * sizeof *coordinates);
    numbers_multiply(width, count, n, exact, (struct factor){ritz->rows, exact, CblasNoTrans},
                     (struct factor){ritz->vectors, n, CblasNoTrans}, vectors);
    payoff_earn(&leading->payoff, payoff_reading_cost(&leading->payoff, count));
}

/* weights[0] I, plus what each exact pair has beyond that. */
static void leading_compose(void *self, const double *weights, double *matrix)
{
    struct leading *leading = self;
    struct ritz *ritz = &leading->ritz;
    size_t n = ritz->n, width = ritz->width, length = ritz->length, exact = leading->exact;
    memcpy(ritz->rows, ritz->vectors, exact * length * sizeof(double));
    for (size_t i = 0; i < exact; i++)
        cblas_dscal(length, weights[n - 1 - i] - weights[0], ritz->rows + i * length, 1);
    numbers_multiply(width, n, n, exact, (struct factor){ritz->rows, n, CblasConjTrans},
                     (struct factor){ritz->vectors, n, CblasNoTrans}, matrix);
    numbers_conjugate(width, n * n, matrix);
    for (size_t i = 0; i < n; i++)
        matrix[i * (length + width)] += weights[0];
    numbers_mirror(width, n, matrix);
    payoff_earn(&leading->payoff, payoff_reading_cost(&leading->payoff, n));
}

const struct backend leading_backend = {
    .memory = leading_memory,
    .create = leading_create,
    .destroy = leading_destroy,
    .follow = leading_follow,
    .weigh = leading_weigh,
    .weigh_rows = leading_weigh_rows,
    .to_eigenbasis = leading_to_eigenbasis,
    .from_eigenbasis = leading_from_eigenbasis,
    .compose = leading_compose,
};
