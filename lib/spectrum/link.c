#include "lib/spectrum/link.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "lib/spectrum/far.h"

/* Deflation may change the matrix by this much, relative to its norm. */
static const double negligible = DBL_EPSILON;

/* A matrix with a smaller norm counts as having this one, so that reciprocals stay finite. */
static const double least_norm = 0x1p-1000;

/* The update as D + zz' with a norm near 1. A negative one is the same problem for -D. */
struct update {
    struct diagonal diagonal;
    double *z;
    double unit, inverse_unit; /* a signed power of two, so scaling by it is exact */
    double length;             /* of z */
    double tolerance;
    uint32_t *deflated; /* slots, in the order that they were met */
    size_t deflated_count;
};

size_t link_scratch_bytes(size_t n)
{
    size_t to_make = secular_scratch_bytes(n) + 2 * n * sizeof(uint32_t);
    size_t to_apply = 2 * MOST_VECTORS * far_stride(n) * sizeof(double);
    return to_make > to_apply ? to_make : to_apply;
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

/* Scales z, and sets the unit and the tolerance. False if the update is not finite. */
static bool normalise(struct update *update, double scale)
{
    const struct diagonal *diagonal = &update->diagonal;
    const uint32_t *order = diagonal->order;
    double *z = update->z, peak = least_norm, squares = 0;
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

    update->unit = copysign(ldexp(1, ilogb(norm)), scale);
    update->inverse_unit = 1 / update->unit;
    update->tolerance = negligible * (norm * fabs(update->inverse_unit));
    double stretch = sqrt(weight * fabs(update->inverse_unit));
    for (size_t k = 0; k < diagonal->count; k++)
        z[order[k]] *= stretch;
    update->length = stretch * sqrt(squares);
    return true;
}

/* Moves all of z from one slot to the next, if the entry that this puts off the diagonal is
 * negligible. Equal eigenvalues stay exactly equal. */
static bool rotate_away(struct link *link, struct update *update, uint32_t cleared, uint32_t kept)
{
    double *values = update->diagonal.values, *z = update->z;
    double gap = values[kept] - values[cleared];
    double squares = z[cleared] * z[cleared] + z[kept] * z[kept];
    if (fabs(gap * update->inverse_unit * z[cleared] * z[kept]) > update->tolerance * squares)
        return false;
    double length = sqrt(squares), cosine = z[kept] / length, sine = z[cleared] / length;
    link->rotations[link->rotation_count++] = (struct rotation){cleared, kept, cosine, sine};
    values[cleared] += sine * sine * gap;
    values[kept] -= sine * sine * gap;
    z[kept] = length;
    return true;
}

/* Parts the slots into the secular problem's and the deflated, as LAPACK's dlaed2 does. */
static void deflate(struct link *link, struct update *update)
{
    const struct diagonal *diagonal = &update->diagonal;
    size_t count = 0;
    link->rotation_count = 0;
    for (size_t k = 0; k < diagonal->count; k++) {
        uint32_t slot = diagonal->order[update->unit > 0 ? k : diagonal->count - 1 - k];
        if (fabs(update->z[slot]) * update->length <= update->tolerance) {
            update->deflated[update->deflated_count++] = slot;
            continue;
        }
        if (count && rotate_away(link, update, link->slots[count - 1], slot))
            update->deflated[update->deflated_count++] = link->slots[--count];
        link->slots[count++] = slot;
    }
    link->secular.count = count;
    for (size_t j = 0; j < count; j++) {
        link->secular.poles[j] = diagonal->values[link->slots[j]] * update->inverse_unit;
        link->secular.z[j] = update->z[link->slots[j]];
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
static bool take_roots(const struct link *link, const struct update *update, uint32_t *scratch)
{
    const struct secular *secular = &link->secular;
    double *values = update->diagonal.values;
    for (size_t i = 0; i < secular->count; i++) {
        values[link->slots[i]] = (secular->base[i] + secular->offset[i]) * update->unit;
        if (!isfinite(values[link->slots[i]]) || !isfinite(secular->scale[i]))
            return false;
    }
    uint32_t *roots = scratch, *others = scratch + secular->count;
    sort_slots(values, link->slots, secular->count, update->unit < 0, roots);
    sort_slots(values, update->deflated, update->deflated_count, update->unit < 0, others);
    merge_slots(values, others, update->deflated_count, roots, secular->count,
                update->diagonal.order);
    return true;
}

bool link_make(struct link *link, const struct bench *bench, struct diagonal diagonal, double scale,
               double *z)
{
    uint32_t *lists = (uint32_t *)((char *)bench->scratch + secular_scratch_bytes(diagonal.count));
    struct update update = {.diagonal = diagonal, .z = z, .deflated = lists};
    if (!normalise(&update, scale))
        return false;
    deflate(link, &update);
    return secular_solve(&link->secular, bench) &&
           take_roots(link, &update, lists + diagonal.count);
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
static void mix(const struct link *link, const struct bench *bench, bool forward, size_t count,
                size_t n, double *rows)
{
    const struct secular *secular = &link->secular;
    size_t size = secular->count, stride = far_stride(size);
    struct points poles = secular_poles(secular, bench), roots = secular_roots(secular);
    const double *before = forward ? secular->z : secular->scale;
    const double *after = forward ? secular->scale : secular->z;
    double *weights = bench->scratch, *sums = weights + count * stride, sign = forward ? 1 : -1;

    for (size_t v = 0; v < count; v++)
        for (size_t j = 0; j < size; j++)
            weights[v * stride + j] = before[j] * rows[v * n + link->slots[j]];
    memset(sums, 0, count * stride * sizeof *sums);
    if (far_pays(size))
        far_cauchy(secular, bench, forward, weights, sums, count);
    else
        bench->kernels->cauchy(forward ? &poles : &roots, weights, forward ? &roots : &poles, sums,
                               count, stride);
    for (size_t v = 0; v < count; v++)
        for (size_t i = 0; i < size; i++)
            rows[v * n + link->slots[i]] = sign * after[i] * sums[v * stride + i];
}

void link_forward(const struct link *link, const struct bench *bench, size_t count, size_t n,
                  double *rows)
{
    for (size_t r = 0; r < link->rotation_count; r++)
        rotate(&link->rotations[r], 1, count, n, rows);
    mix(link, bench, true, count, n, rows);
}

void link_backward(const struct link *link, const struct bench *bench, size_t count, size_t n,
                   double *rows)
{
    mix(link, bench, false, count, n, rows);
    for (size_t r = link->rotation_count; r-- > 0;)
        rotate(&link->rotations[r], -1, count, n, rows);
}
