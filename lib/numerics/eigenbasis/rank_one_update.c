#include "lib/numerics/eigenbasis/rank_one_update.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "lib/numerics/eigenbasis/far_field.h"
#include "lib/numerics/eigenbasis/secular.h"

/* Deflation may change the matrix by this much, relative to its norm or, if it is graded, to the
 * eigenvalues concerned. */
static const double negligible = DBL_EPSILON;

/* A matrix with a smaller norm counts as having this one, so that reciprocals stay finite. */
static const double least_norm = 0x1p-1000;

/* Relative to the norm, for a graded update. The kernels multiply up to eight gaps together. */
static const double least_gap = 1e-29;

/* The update as D + zz' with a norm near 1. A negative one is the same problem for -D. */
struct scaled_problem {
    struct diagonal diagonal;
    double *z;
    double unit, inverse_unit; /* a signed power of two, so scaling by it is exact */
    double length;             /* of z */
    double tolerance;
    uint32_t *deflated; /* slots, in the order that they were met */
    size_t deflated_count;
};

size_t rank_one_scratch_bytes(size_t n)
{
    size_t to_make = secular_scratch_bytes(n) + 2 * n * sizeof(uint32_t);
    size_t to_apply = 2 * MOST_VECTORS * far_field_stride(n) * sizeof(double);
    return to_make > to_apply ? to_make : to_apply;
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

bool rank_one_suits_graded(struct diagonal diagonal, double scale, const double *z)
{
    double norm = diagonal.values[diagonal.order[diagonal.count - 1]], below = 0;
    for (size_t slot = 0; slot < diagonal.count; slot++)
        norm += scale * z[slot] * z[slot];
    for (size_t k = 0; k < diagonal.count; k++) {
        double value = diagonal.values[diagonal.order[k]];
        bool is_tied = value == below && value > 0;
        if (z[diagonal.order[k]] == 0 || is_tied)
            continue;
        if (!(value - below > least_gap * norm))
            return false;
        below = value;
    }
    return scale > 0;
}

/* Scales z, and sets the unit and the tolerance. False if the update is not finite. */
static bool normalise(struct scaled_problem *problem, double scale)
{
    const struct diagonal *diagonal = &problem->diagonal;
    const uint32_t *order = diagonal->order;
    double *z = problem->z, peak = least_norm, squares = 0;
    for (size_t k = 0; k < diagonal->count; k++)
        peak = larger(peak, fabs(z[order[k]]));
    double inverse_peak = 1 / peak;
    for (size_t k = 0; k < diagonal->count; k++) {
        z[order[k]] *= inverse_peak;
        squares += z[order[k]] * z[order[k]];
    }
    double weight = fabs(scale) * peak * peak;
    double radius =
        larger(-diagonal->values[order[0]], diagonal->values[order[diagonal->count - 1]]);
    double norm = larger(larger(radius, least_norm), weight * squares);
    if (!isfinite(norm))
        return false;

    problem->unit = copysign(ldexp(1, ilogb(norm)), scale);
    problem->inverse_unit = 1 / problem->unit;
    problem->tolerance = negligible * (norm * fabs(problem->inverse_unit));
    double stretch = sqrt(weight * fabs(problem->inverse_unit));
    for (size_t k = 0; k < diagonal->count; k++)
        z[order[k]] *= stretch;
    problem->length = stretch * sqrt(squares);
    return true;
}

/* Moves all of z from one slot to the next, if the entry that this puts off the diagonal is
 * negligible. Equal eigenvalues stay exactly equal. */
static bool rotate_away(struct rank_one *update, struct scaled_problem *problem, uint32_t cleared,
                        uint32_t kept)
{
    double *values = problem->diagonal.values, *z = problem->z;
    double gap = values[kept] - values[cleared];
    double squares = z[cleared] * z[cleared] + z[kept] * z[kept];
    double tolerance = problem->diagonal.is_graded
                           ? negligible * values[cleared] * problem->inverse_unit
                           : problem->tolerance;
    if (fabs(gap * problem->inverse_unit * z[cleared] * z[kept]) > tolerance * squares)
        return false;
    double length = sqrt(squares), cosine = z[kept] / length, sine = z[cleared] / length;
    update->rotations[update->rotation_count++] = (struct rotation){cleared, kept, cosine, sine};
    values[cleared] += sine * sine * gap;
    values[kept] -= sine * sine * gap;
    z[kept] = length;
    return true;
}

static bool is_negligible(const struct scaled_problem *problem, uint32_t slot)
{
    double z = fabs(problem->z[slot]);
    if (problem->diagonal.is_graded)
        return z <= negligible * sqrt(problem->diagonal.values[slot] * problem->inverse_unit);
    return z * problem->length <= problem->tolerance;
}

/* Splits the slots between the secular problem and the deflated, as LAPACK's dlaed2 does. */
static void deflate(struct rank_one *update, struct scaled_problem *problem)
{
    const struct diagonal *diagonal = &problem->diagonal;
    size_t count = 0;
    update->rotation_count = 0;
    for (size_t k = 0; k < diagonal->count; k++) {
        uint32_t slot = diagonal->order[problem->unit > 0 ? k : diagonal->count - 1 - k];
        if (is_negligible(problem, slot)) {
            problem->deflated[problem->deflated_count++] = slot;
            continue;
        }
        if (count && rotate_away(update, problem, update->slots[count - 1], slot))
            problem->deflated[problem->deflated_count++] = update->slots[--count];
        update->slots[count++] = slot;
    }
    update->secular.count = count;
    for (size_t j = 0; j < count; j++) {
        update->secular.poles[j] = diagonal->values[update->slots[j]] * problem->inverse_unit;
        update->secular.z[j] = problem->z[update->slots[j]];
    }
}

void merge_slots(const double *values, const uint32_t *a, size_t a_count, const uint32_t *b,
                 size_t b_count, uint32_t *merged)
{
    const uint32_t *a_end = a + a_count, *b_end = b + b_count;
    while (a < a_end || b < b_end)
        *merged++ = b == b_end || (a < a_end && values[*a] <= values[*b]) ? *a++ : *b++;
}

/* An insertion sort: the slots are in order already, or in reverse, but for a few. */
static void sort_slots(const double *values, const uint32_t *slots, size_t count, bool reversed,
                       uint32_t *sorted)
{
    for (size_t k = 0; k < count; k++) {
        uint32_t slot = slots[reversed ? count - 1 - k : k];
        size_t place = k;
        for (; place > 0 && values[sorted[place - 1]] > values[slot]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = slot;
    }
}

/* Puts the roots in their slots, and all the slots in order. */
static bool take_roots(const struct rank_one *update, const struct scaled_problem *problem,
                       uint32_t *scratch)
{
    const struct secular *secular = &update->secular;
    double *values = problem->diagonal.values;
    for (size_t i = 0; i < secular->count; i++) {
        values[update->slots[i]] = (secular->base[i] + secular->offset[i]) * problem->unit;
        if (!isfinite(values[update->slots[i]]) || !isfinite(secular->scale[i]))
            return false;
    }
    uint32_t *roots = scratch, *others = scratch + secular->count;
    sort_slots(values, update->slots, secular->count, problem->unit < 0, roots);
    sort_slots(values, problem->deflated, problem->deflated_count, problem->unit < 0, others);
    merge_slots(values, others, problem->deflated_count, roots, secular->count,
                problem->diagonal.order);
    return true;
}

bool rank_one_make(struct rank_one *update, const struct workspace *work, struct diagonal diagonal,
                   double scale, double *z)
{
    uint32_t *lists = (uint32_t *)((char *)work->scratch + secular_scratch_bytes(diagonal.count));
    struct scaled_problem problem = {.diagonal = diagonal, .z = z, .deflated = lists};
    if (!normalise(&problem, scale))
        return false;
    deflate(update, &problem);
    return secular_solve(&update->secular, work) &&
           take_roots(update, &problem, lists + diagonal.count);
}

static void rotate(const struct rotation *rotation, double direction, size_t count, size_t n,
                   double *rows)
{
    double cosine = rotation->cosine, sine = direction * rotation->sine;
    for (double *row = rows; row < rows + count * n; row += n) {
        double cleared = row[rotation->cleared], kept = row[rotation->kept];
        row[rotation->cleared] = cosine * cleared - sine * kept;
        row[rotation->kept] = cosine * kept + sine * cleared;
    }
}

/* Multiplies by the eigenvectors, or by their transpose: a Cauchy matrix between two diagonals. */
static void mix(const struct rank_one *update, const struct workspace *work, bool forward,
                size_t count, size_t n, double *rows)
{
    const struct secular *secular = &update->secular;
    size_t size = secular->count, stride = far_field_stride(size);
    struct points poles = secular_poles(secular, work), roots = secular_roots(secular);
    const double *before = forward ? secular->z : secular->scale;
    const double *after = forward ? secular->scale : secular->z;
    double *weights = work->scratch, *sums = weights + count * stride, sign = forward ? 1 : -1;

    for (size_t v = 0; v < count; v++)
        for (size_t j = 0; j < size; j++)
            weights[v * stride + j] = before[j] * rows[v * n + update->slots[j]];
    memset(sums, 0, count * stride * sizeof *sums);
    if (far_field_pays(size))
        far_field_cauchy(secular, work, forward, weights, sums, count);
    else
        work->kernels->cauchy(forward ? &poles : &roots, weights, forward ? &roots : &poles, sums,
                              count, stride);
    for (size_t v = 0; v < count; v++)
        for (size_t i = 0; i < size; i++)
            rows[v * n + update->slots[i]] = sign * after[i] * sums[v * stride + i];
}

void rank_one_forward(const struct rank_one *update, const struct workspace *work, size_t count,
                      size_t n, double *rows)
{
    for (size_t r = 0; r < update->rotation_count; r++)
        rotate(&update->rotations[r], 1, count, n, rows);
    mix(update, work, true, count, n, rows);
}

void rank_one_backward(const struct rank_one *update, const struct workspace *work, size_t count,
                       size_t n, double *rows)
{
    mix(update, work, false, count, n, rows);
    for (size_t r = update->rotation_count; r-- > 0;)
        rotate(&update->rotations[r], -1, count, n, rows);
}
