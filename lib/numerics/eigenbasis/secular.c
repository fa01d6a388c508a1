/* All roots are sought together, so that one pass over the poles serves a register of them. Each
 * step solves a model with two poles that matches f and its slope (Li's middle way).
 *
 * Slow roots simply get more rounds. LAPACK's dlaed4 is no help with them: among graded poles its
 * answers can move z far more than round-off would. */
#include "lib/numerics/eigenbasis/secular.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "lib/numerics/eigenbasis/far_field.h"

enum {
    MOST_ROUNDS = 100, /* most roots take four; at worst a round gains one bit */
    SCRATCH_ARRAYS = 6 + SECULAR_SUMS
};

/* A step this small, relative to the offset, leaves an error of about its square. */
static const double last_step = 0x1p-27;

struct search {
    struct secular *problem;
    const struct workspace *work;
    size_t room;        /* in each array */
    double *weights;    /* z^2 */
    double *low, *high; /* brackets on each root's offset */

    /* The roots that have not converged: their indexes, their positions, and f there. */
    size_t open;
    uint32_t *which;
    double *base, *offset;
    double *sums;
};

static size_t room_for(size_t count)
{
    return padded(count) + (far_field_pays(count) ? MOST_LANES : 0);
}

size_t secular_scratch_bytes(size_t count)
{
    return SCRATCH_ARRAYS * room_for(count) * sizeof(double);
}

static struct search search_in(struct secular *problem, const struct workspace *work)
{
    size_t room = room_for(problem->count);
    double *scratch = work->scratch;
    return (struct search){
        .problem = problem,
        .work = work,
        .room = room,
        .weights = scratch,
        .low = scratch + room,
        .high = scratch + 2 * room,
        .base = scratch + 3 * room,
        .offset = scratch + 4 * room,
        .sums = scratch + 5 * room,
        .which = (uint32_t *)(scratch + (5 + SECULAR_SUMS) * room),
    };
}

static double sum_at(const struct search *search, enum secular_sum which, size_t k)
{
    return search->sums[which * search->room + k];
}

static void keep_open(struct search *search, size_t i)
{
    search->which[search->open] = i;
    search->base[search->open] = search->problem->base[i];
    search->offset[search->open++] = search->problem->offset[i];
}

/* The sums at the open roots. `is_first` says that the weights are new. */
static void evaluate(const struct search *search, bool is_first)
{
    const struct secular *problem = search->problem;
    struct probes probes = {
        {search->open, search->base, search->offset}, search->which, search->sums, search->room};
    if (far_field_pays(problem->count)) {
        if (is_first)
            far_field_tabulate(problem, search->work, search->weights);
        far_field_secular(problem, search->work, search->weights, &probes);
        return;
    }
    memset(search->sums, 0, SECULAR_SUMS * search->room * sizeof(double));
    search->work->kernels->secular(problem->poles, search->weights,
                                   (struct span){0, problem->count}, &probes);
}

/* Each root starts in the middle of its gap, and the last at its upper bound. */
static void start(struct search *search)
{
    struct secular *problem = search->problem;
    double total = 0;
    for (size_t i = 0; i < problem->count; i++) {
        bool is_last = i + 1 == problem->count;
        search->weights[i] = problem->z[i] * problem->z[i];
        total += search->weights[i];
        problem->base[i] = problem->poles[i];
        problem->offset[i] = is_last ? total : (problem->poles[i + 1] - problem->poles[i]) / 2;
        search->low[i] = 0;
        search->high[i] = 2 * problem->offset[i];
        keep_open(search, i);
    }
    problem->reach = total;
}

/* g(x) = constant - near / x + far / (gap - x), with x measured from the root's own pole. */
struct model {
    double near, far, gap;
};

/* The root of the model that has the value f at x: between the two poles, or beyond them. */
static double model_root(struct model model, double x, double f, bool beyond)
{
    double constant = f + model.near / x - model.far / (model.gap - x);
    double shifted = constant * model.gap + model.far;
    double linear = shifted + model.near, skew = shifted - model.near;
    double radical = sqrt(skew * skew + 4 * model.near * model.far);
    double sum = linear + copysign(radical, linear);
    bool is_smaller = signbit(linear) ? beyond : !beyond;
    return is_smaller ? 2 * model.near * model.gap / sum : sum / (2 * constant);
}

/* The model for open root k, which is root i and stands at x. The first takes the two neighbouring
 * poles as they are, and the others as constant. The rest match the slope of f too, by
 * lumping each side's onto its nearest pole. The last root has both its poles on the left. */
static struct model model_for(const struct search *search, size_t k, size_t i, double x, int round)
{
    const double *poles = search->problem->poles;
    bool is_last = i + 1 == search->problem->count;
    size_t own = x > 0 ? i : i + 1, other = is_last ? i - 1 : x > 0 ? i + 1 : i;
    double gap = poles[other] - poles[own];
    if (round == 0 && !is_last)
        return (struct model){search->weights[own], search->weights[other], gap};

    double near = sum_at(search, x > 0 ? LEFT_SLOPE : RIGHT_SLOPE, k);
    double far = sum_at(search, x > 0 ? RIGHT_SLOPE : LEFT_SLOPE, k);
    if (is_last) {
        double exact = search->weights[own] / (x * x);
        far = near > exact ? near - exact : 0;
        near = exact;
    }
    return (struct model){near * x * x, far * (gap - x) * (gap - x), gap};
}

/* Moves open root k, which is root i. True once it has converged. */
static bool step(struct search *search, size_t k, size_t i, int round)
{
    const struct secular *problem = search->problem;
    double left = sum_at(search, LEFT, k), right = sum_at(search, RIGHT, k), f = 1 + left + right;
    double x = problem->offset[i], *low = &search->low[i], *high = &search->high[i];
    bool is_last = i + 1 == problem->count, is_rough = round == 0 && !is_last;
    if (problem->count == 1 || fabs(f) <= 2 * DBL_EPSILON * (1 - left + right))
        return true;
    if (is_rough && f < 0) {
        problem->base[i] = problem->poles[i + 1];
        *high = 0;
        x = -x;
    }
    *(f < 0 ? low : high) = x;

    double next = model_root(model_for(search, k, i, x, round), x, f, is_last);
    bool has_converged = !is_rough && fabs(next - x) <= last_step * fabs(x);
    problem->offset[i] = has_converged || (*low < next && next < *high) ? next : (*low + *high) / 2;
    return has_converged;
}

static bool find_roots(struct search *search)
{
    start(search);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        evaluate(search, round == 0);
        size_t count = search->open;
        search->open = 0;
        for (size_t k = 0; k < count; k++)
            if (!step(search, k, search->which[k], round))
                keep_open(search, search->which[k]);
        if (!search->open)
            return true;
    }
    return false;
}

static void find_vectors(struct search *search)
{
    const struct secular *problem = search->problem;
    struct points roots = secular_roots(problem);
    search->work->kernels->loewner(problem->poles, &roots, search->weights);
    search->open = 0;
    for (size_t i = 0; i < problem->count; i++) {
        problem->z[i] = copysign(sqrt(search->weights[i]), problem->z[i]);
        keep_open(search, i);
    }
    /* An eigenvector's squared length is the slope of f at its root. */
    evaluate(search, true);
    for (size_t i = 0; i < problem->count; i++)
        problem->scale[i] =
            1 / sqrt(sum_at(search, LEFT_SLOPE, i) + sum_at(search, RIGHT_SLOPE, i));
}

bool secular_solve(struct secular *problem, const struct workspace *work)
{
    struct search search = search_in(problem, work);
    if (!find_roots(&search))
        return false;
    find_vectors(&search);
    return !far_field_pays(problem->count) || far_field_prepare(problem, work);
}
