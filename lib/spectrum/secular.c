/* All roots are sought together, so that one pass over the poles serves a register of them. Each
 * step solves a model with two poles that matches f and its slope (Li's middle way). */
#include "lib/spectrum/secular.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "lib/spectrum/far.h"

enum {
    MOST_ROUNDS = 12, /* after which LAPACK takes over a root */
    SCRATCH_ARRAYS = 6 + SECULAR_SUMS
};

/* A step this small, relative to the offset, leaves an error of about its square. */
static const double last_step = 0x1p-27;

struct search {
    struct secular *problem;
    const struct bench *bench;
    size_t room;        /* in each array */
    double *weights;    /* z^2 */
    double *low, *high; /* brackets on each root's offset */

    /* The roots that are not settled yet: which they are, where they stand, and f there. */
    size_t open;
    uint32_t *which;
    double *base, *offset;
    double *sums;
};

static size_t room_for(size_t count)
{
    return padded(count) + (far_pays(count) ? MOST_LANES : 0);
}

size_t secular_scratch_bytes(size_t count)
{
    return SCRATCH_ARRAYS * room_for(count) * sizeof(double);
}

static struct search search_in(struct secular *problem, const struct bench *bench)
{
    size_t room = room_for(problem->count);
    double *scratch = bench->scratch;
    return (struct search){
        .problem = problem,
        .bench = bench,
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
    if (far_pays(problem->count)) {
        if (is_first)
            far_tabulate(problem, search->bench, search->weights);
        far_secular(problem, search->bench, search->weights, &probes);
        return;
    }
    memset(search->sums, 0, SECULAR_SUMS * search->room * sizeof(double));
    search->bench->kernels->secular(problem->poles, search->weights,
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

/* The first step takes the two neighbouring poles as they are, and the others as constant. */
static struct model first_model(const struct search *search, size_t i, bool from_right)
{
    const double *poles = search->problem->poles;
    size_t own = i + from_right, other = from_right ? i : i + 1;
    return (struct model){search->weights[own], search->weights[other], poles[other] - poles[own]};
}

/* Later steps lump each side's slope onto its nearest pole. */
static struct model middle_model(const struct search *search, size_t k, size_t i, double x)
{
    const double *poles = search->problem->poles;
    double left = sum_at(search, LEFT_SLOPE, k), right = sum_at(search, RIGHT_SLOPE, k);
    double near, far, gap;
    if (i + 1 == search->problem->count) {
        near = search->weights[i] / (x * x);
        far = left > near ? left - near : 0;
        gap = poles[i - 1] - poles[i];
    } else {
        near = x > 0 ? left : right;
        far = x > 0 ? right : left;
        gap = copysign(poles[i + 1] - poles[i], x);
    }
    return (struct model){near * x * x, far * (gap - x) * (gap - x), gap};
}

/* Moves open root k, which is root i. True once it is settled. */
static bool step(struct search *search, size_t k, size_t i, bool is_first)
{
    const struct secular *problem = search->problem;
    double left = sum_at(search, LEFT, k), right = sum_at(search, RIGHT, k), f = 1 + left + right;
    double x = problem->offset[i];
    bool is_last = i + 1 == problem->count, is_rough = is_first && !is_last;
    if (fabs(f) <= 2 * DBL_EPSILON * (1 - left + right))
        return true;
    if (is_rough && f < 0) {
        problem->base[i] = problem->poles[i + 1];
        search->high[i] = 0;
        x = -x;
    }
    *(f < 0 ? &search->low[i] : &search->high[i]) = x;

    struct model model = is_rough ? first_model(search, i, f < 0) : middle_model(search, k, i, x);
    double next = model_root(model, x, f, is_last);
    bool is_settled = !is_rough && fabs(next - x) <= last_step * fabs(x);
    bool is_inside = search->low[i] <= next && next <= search->high[i];
    problem->offset[i] = is_settled || is_inside ? next : (search->low[i] + search->high[i]) / 2;
    return is_settled;
}

/* Hands the open roots to dlaed4. With two poles it reports no distances, but the model is exact.
 */
static bool rescue(const struct search *search)
{
    const struct secular *problem = search->problem;
    lapack_int count = problem->count, info = count <= 2;
    double *unit_z = search->low, *distances = search->high;
    double length = cblas_dnrm2(count, problem->z, 1), rho = length * length, root;
    for (size_t j = 0; j < problem->count; j++)
        unit_z[j] = problem->z[j] / length;
    for (size_t k = 0; k < search->open && !info; k++) {
        lapack_int i = search->which[k], which = i + 1;
        dlaed4_(&count, &which, problem->poles, unit_z, distances, &rho, &root, &info);
        size_t own = which < count && distances[i + 1] < -distances[i] ? i + 1 : i;
        problem->base[i] = problem->poles[own];
        problem->offset[i] = -distances[own];
    }
    return !info;
}

static bool find_roots(struct search *search)
{
    start(search);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        evaluate(search, round == 0);
        size_t count = search->open;
        search->open = 0;
        for (size_t k = 0; k < count; k++)
            if (!step(search, k, search->which[k], round == 0))
                keep_open(search, search->which[k]);
        if (!search->open)
            return true;
    }
    return rescue(search);
}

static void find_vectors(struct search *search)
{
    const struct secular *problem = search->problem;
    struct points roots = secular_roots(problem);
    search->bench->kernels->loewner(problem->poles, &roots, search->weights);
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

bool secular_solve(struct secular *problem, const struct bench *bench)
{
    struct search search = search_in(problem, bench);
    if (!find_roots(&search))
        return false;
    find_vectors(&search);
    return !far_pays(problem->count) || far_prepare(problem, bench);
}
