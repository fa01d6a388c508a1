#include "lib/numerics/leading/ritz.h"

#include <math.h>
#include <string.h>

#include "lib/numerics/kernels/hermitian.h"
#include "lib/numerics/kernels/kernels.h"
#include "lib/numerics/kernels/numbers.h"

/* What a Lanczos step divides a residual by, if the spectrum falls as 1/i. */
static const double step_gain = 15;

/* Of a unit vector, after it has been made orthogonal to V. */
static const double least_left = 0.03;

/* Fitted nanoseconds: for an operation in a thin matrix product, for each entry of C in a pass, for
 * each entry and vector, and for a decomposition of order s, over s^2. */
static const double operation_cost = 0.04, pass_cost = 0.1, product_cost = 0.06, order_cost = 130;

static size_t room_for(size_t kept)
{
    return 2 * kept + RITZ_GROWTH;
}

size_t ritz_memory(size_t width, size_t n, size_t most_kept)
{
    size_t s = room_for(most_kept), numbers = (2 * s + most_kept) * n + 2 * s * s;
    return padded(width * numbers + s + hermitian_work_length(width, s)) * sizeof(double);
}

bool ritz_init(struct ritz *ritz, size_t width, size_t n, size_t most_kept, struct block_map map)
{
    size_t s = room_for(most_kept), length = n * width;
    *ritz =
        (struct ritz){.width = width, .length = length, .n = n, .most_kept = most_kept, .map = map};
    ritz->vectors = aligned_doubles(ritz_memory(width, n, most_kept) / sizeof(double));
    if (!ritz->vectors)
        return false;
    ritz->images = ritz->vectors + s * length;
    ritz->rows = ritz->images + s * length;
    ritz->projection = ritz->rows + most_kept * length;
    ritz->square = ritz->projection + s * s * width;
    ritz->values = ritz->square + s * s * width;
    ritz->work = ritz->values + s;
    return true;
}

void ritz_release(struct ritz *ritz)
{
    free(ritz->vectors);
}

/* overlaps = a b*, for a_count and b_count rows of n. */
static void overlap(struct ritz *ritz, size_t a_count, const double *a, size_t b_count,
                    const double *b, double *overlaps)
{
    size_t n = ritz->n;
    numbers_multiply(ritz->width, a_count, b_count, n, (struct factor){a, n, CblasNoTrans},
                     (struct factor){b, n, CblasConjTrans}, overlaps);
    ritz->cost += operation_cost * (double)(2 * a_count * b_count * n);
}

/* result = keep result + mix b, where mix is count x b_count. */
static void combine(struct ritz *ritz, size_t count, const double *mix, size_t b_count,
                    const double *b, double keep, double *result)
{
    size_t n = ritz->n;
    numbers_accumulate(ritz->width, count, n, b_count, (struct factor){mix, b_count, CblasNoTrans},
                       (struct factor){b, n, CblasNoTrans}, keep, result);
    ritz->cost += operation_cost * (double)(2 * count * b_count * n);
}

/* Takes from each of `count` rows its part along `basis_count` orthonormal ones. */
static void remove_span(struct ritz *ritz, size_t basis_count, const double *basis, size_t count,
                        double *rows)
{
    if (!basis_count || !count)
        return;
    overlap(ritz, count, rows, basis_count, basis, ritz->work);
    cblas_dscal(count * basis_count * ritz->width, -1, ritz->work, 1);
    combine(ritz, count, ritz->work, basis_count, basis, 1, rows);
}

static double norm_of(size_t length, const double *row)
{
    return sqrt(cblas_ddot(length, row, 1, row, 1));
}

/* Gram and Schmidt's method, up to the first row that has at most `shortest` left. Returns the rows
 * before that. With `lengths`, it takes the longest row first, and writes what each had left. */
static size_t orthonormalise(struct ritz *ritz, size_t count, double *rows, double shortest,
                             double *lengths)
{
    size_t length = ritz->length;
    for (size_t j = 0; j < count; j++) {
        double *row = rows + j * length, norm = norm_of(length, row);
        for (size_t i = j + 1; lengths && i < count; i++) {
            double other = norm_of(length, rows + i * length);
            if (other > norm) {
                cblas_dswap(length, row, 1, rows + i * length, 1);
                norm = other;
            }
        }
        if (!(norm > shortest))
            return j;
        if (lengths)
            lengths[j] = norm;
        cblas_dscal(length, 1 / norm, row, 1);
        for (double *later = row + length; later < rows + count * length; later += length)
            numbers_remove_part(ritz->width, ritz->n, row, later);
    }
    ritz->cost += 4 * operation_cost * (double)(2 * count * count * ritz->n);
    return count;
}

static void multiply(struct ritz *ritz, size_t first, size_t count)
{
    size_t length = ritz->length;
    ritz->map.multiply(ritz->map.matrix, count, ritz->vectors + first * length,
                       ritz->images + first * length);
    ritz->cost += (pass_cost + product_cost * (double)count) * (double)(ritz->n * ritz->n);
}

void ritz_renew(struct ritz *ritz)
{
    orthonormalise(ritz, ritz->size, ritz->vectors, 0, NULL);
    multiply(ritz, 0, ritz->size);
    ritz->projected = 0;
}

/* LAPACK sorts upwards, so it is given the projection of -C. Row i of `square` becomes eigenvector
 * i. */
bool ritz_project(struct ritz *ritz)
{
    size_t s = ritz->size, known = ritz->projected, width = ritz->width;
    if (known < s) {
        overlap(ritz, s - known, ritz->images + known * ritz->length, s, ritz->vectors, ritz->work);
        numbers_conjugate(width, (s - known) * s, ritz->work);
    }
    for (size_t i = 0; i < s; i++) {
        double *row = ritz->projection + i * (i + 1) / 2 * width;
        for (size_t j = 0; i >= known && j < (i + 1) * width; j++)
            row[j] = -ritz->work[(i - known) * s * width + j];
        memcpy(ritz->square + i * s * width, row, (i + 1) * width * sizeof *row);
    }
    numbers_mirror(width, s, ritz->square);
    ritz->projected = s;
    ritz->is_rotated = false;
    if (!hermitian_decompose(width, s, ritz->square, ritz->values, ritz->work))
        return false;
    cblas_dscal(s, -1, ritz->values, 1);
    ritz->cost += order_cost * (double)(s * s) * (1 + (double)s / 400);
    return true;
}

void ritz_rotate(struct ritz *ritz, size_t kept)
{
    double *matrices[] = {ritz->vectors, ritz->images};
    for (size_t i = 0; i < 2; i++) {
        combine(ritz, kept, ritz->square, ritz->size, matrices[i], 0, ritz->rows);
        memcpy(matrices[i], ritz->rows, kept * ritz->length * sizeof(double));
    }
    ritz->size = kept;
    ritz->projected = 0;
    ritz->is_rotated = true;
}

double ritz_residuals(struct ritz *ritz, size_t first, size_t end)
{
    size_t length = ritz->length, s = ritz->size, count = end - first;
    if (ritz->is_rotated) {
        memcpy(ritz->rows, ritz->images + first * length, count * length * sizeof(double));
        for (size_t i = first; i < end; i++)
            cblas_daxpy(length, -ritz->values[i], ritz->vectors + i * length, 1,
                        ritz->rows + (i - first) * length, 1);
    } else {
        const double *mix = ritz->square + first * s * ritz->width;
        for (size_t i = 0; i < count * s * ritz->width; i++)
            ritz->work[i] = -ritz->values[first + i / (s * ritz->width)] * mix[i];
        combine(ritz, count, mix, s, ritz->images, 0, ritz->rows);
        combine(ritz, count, ritz->work, s, ritz->vectors, 1, ritz->rows);
    }
    double longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = fmax(longest, norm_of(length, ritz->rows + i * length));
    return longest;
}

bool ritz_has_room(const struct ritz *ritz, size_t count)
{
    return ritz->size + count <= room_for(ritz->most_kept);
}

/* Appends `count` of the rows, which are orthonormal and partly orthogonal to V, and multiplies
 * them. Returns how many it kept: one that loses nearly all its length was round-off. */
static size_t append(struct ritz *ritz, size_t count)
{
    double *block = ritz->vectors + ritz->size * ritz->length;
    memcpy(block, ritz->rows, count * ritz->length * sizeof *block);
    remove_span(ritz, ritz->size, ritz->vectors, count, block);
    count = orthonormalise(ritz, count, block, least_left, NULL);
    if (count)
        multiply(ritz, ritz->size, count);
    ritz->size += count;
    return count;
}

void ritz_extend(struct ritz *ritz, size_t count, double goal)
{
    size_t length = ritz->length, previous = 0;
    double *lengths = ritz->square;
    count = orthonormalise(ritz, count, ritz->rows, goal, lengths);
    while (count && ritz_has_room(ritz, count)) {
        size_t first = ritz->size;
        count = append(ritz, count);
        goal *= step_gain;
        while (count && lengths[count - 1] <= goal)
            count--;
        /* The images lie mostly along the last two blocks, so the first pass takes only those. */
        memcpy(ritz->rows, ritz->images + first * length, count * length * sizeof(double));
        remove_span(ritz, ritz->size - previous, ritz->vectors + previous * length, count,
                    ritz->rows);
        count = orthonormalise(ritz, count, ritz->rows, 0, NULL);
        previous = first;
    }
}
