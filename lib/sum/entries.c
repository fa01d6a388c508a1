#include "lib/sum/entries.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/kernels/kernels.h"
#include "lib/numerics/kernels/numbers.h"

enum {
    LARGEST_BATCH =
        32,           /* dyads that wait, and the rows of the triangle in each product of theirs */
    BLOCK_BAND = 112, /* rows of the triangle in each product of a larger block */
    LARGEST_CHUNK = 256 /* dyads in one product */
};

static const struct fading no_fading = {.kept = 1, .lost = 0};

static size_t batch_size(enum matlunch_space space, size_t n)
{
    return space == MATLUNCH_CLASSICAL ? 0 : least(n, LARGEST_BATCH);
}

static size_t chunk_size(size_t n)
{
    return least(8 * n, LARGEST_CHUNK);
}

size_t entries_memory(enum matlunch_space space, size_t n)
{
    size_t batch = batch_size(space, n);
    size_t numbers = batch * n + least(n, BLOCK_BAND) * (chunk_size(n) + n);
    size_t for_batch = space == MATLUNCH_CLASSICAL ? 0 : n + batch + numbers_width(space) * numbers;
    return (2 * sum_packed_length(space, n) + for_batch) * sizeof(double);
}

bool entries_init(struct entries *entries, enum matlunch_space space, size_t n)
{
    size_t length = sum_packed_length(space, n), batch = batch_size(space, n);
    *entries = (struct entries){.space = space, .n = n, .is_zero = true, .fading = no_fading};
    entries->high = calloc(1, entries_memory(space, n));
    if (!entries->high)
        return false;
    entries->low = entries->high + length;
    entries->scales = entries->low + length;
    entries->diagonal = entries->scales + batch;
    entries->dyads = entries->diagonal + (batch ? n : 0);
    entries->scratch = entries->dyads + batch * n * numbers_width(space);
    return true;
}

void entries_release(struct entries *entries)
{
    free(entries->high);
}

/* entry <- kept entry + scale values, along a run of the triangle. Slow forgetting is applied as a
 * small increment, so that it is compensated like any other. */
static void add_run(struct entries *entries, size_t start, size_t length, struct fading fading,
                    double scale, const double *values)
{
    double *high = entries->high + start, *low = entries->low + start;
    bool slow = fading.kept > 0.5;
    double outright = slow ? 1 : fading.kept, gradual = slow ? fading.lost : 0;
#pragma omp simd
    for (size_t i = 0; i < length; i++) {
        double base = outright * high[i];
        double step = (scale * values[i] - gradual * high[i]) + fading.kept * low[i];
        high[i] = base + step;
        low[i] = step - (high[i] - base);
    }
}

/* Writes the conjugate of a block's part in `band` rows of the triangle, from `first`. */
static void multiply_band(struct entries *entries, const struct term *block, size_t first,
                          size_t band, double *product)
{
    size_t n = entries->n, width = numbers_width(entries->space), length = band * width;
    for (size_t done = 0; done < block->rows; done += chunk_size(n)) {
        size_t count = least(chunk_size(n), block->rows - done);
        const double *rows = block->values + done * n * width;
        for (size_t b = 0; b < count; b++) {
            double scale = term_row_scale(block, done + b), *scaled = entries->scratch + b * length;
#pragma omp simd
            for (size_t i = 0; i < length; i++)
                scaled[i] = scale * rows[(b * n + first) * width + i];
        }
        numbers_accumulate(width, band, first + band, count,
                           (struct factor){entries->scratch, band, CblasConjTrans},
                           (struct factor){rows, n, CblasNoTrans}, done > 0, product);
    }
}

static void add_block(struct entries *entries, struct fading fading, const struct term *block)
{
    size_t n = entries->n, width = numbers_width(entries->space);
    size_t band = least(n, block->rows > LARGEST_BATCH ? BLOCK_BAND : LARGEST_BATCH);
    double *product = entries->scratch + band * chunk_size(n) * width;
    for (size_t first = 0; first < n; first += band) {
        size_t end = least(first + band, n);
        multiply_band(entries, block, first, end - first, product);
        for (size_t i = first; i < end; i++) {
            double *row = product + (i - first) * end * width;
            numbers_conjugate(width, i, row);
            if (width == 2)
                row[2 * i + 1] = 0;
            add_run(entries, sum_packed_length(entries->space, i), (i + 1) * width, fading, 1, row);
        }
    }
}

static void empty_batch(struct entries *entries)
{
    if (entries->basis_terms)
        memset(entries->diagonal, 0, entries->n * sizeof *entries->diagonal);
    entries->waiting = entries->basis_terms = 0;
    entries->fading = no_fading;
}

static void flush(struct entries *entries)
{
    size_t n = entries->n, width = numbers_width(entries->space);
    struct term batch = {.kind = TERM_ROWS,
                         .scale = 1,
                         .values = entries->dyads,
                         .rows = entries->waiting,
                         .weights = entries->scales};
    if (entries->waiting)
        add_block(entries, entries->fading, &batch);
    else if (entries->fading.lost > 0)
        add_run(entries, 0, sum_packed_length(entries->space, n), entries->fading, 0, entries->low);
    for (size_t i = 0; entries->basis_terms && i < n; i++)
        add_run(entries, sum_packed_length(entries->space, i + 1) - width, 1, no_fading, 1,
                entries->diagonal + i);
    empty_batch(entries);
}

static void fade_batch(struct entries *entries, double keep)
{
    if (keep == 1)
        return;
    for (size_t k = 0; k < entries->waiting; k++)
        entries->scales[k] *= keep;
    for (size_t i = 0; entries->basis_terms && i < entries->n; i++)
        entries->diagonal[i] *= keep;
    entries->fading.lost += (1 - keep) * entries->fading.kept;
    entries->fading.kept *= keep;
}

static void add_dyad(struct entries *entries, double scale, const double *x)
{
    size_t n = entries->n, width = numbers_width(entries->space);
    memcpy(entries->dyads + entries->waiting * n * width, x, n * width * sizeof *x);
    entries->scales[entries->waiting++] = scale;
    if (entries->waiting == batch_size(entries->space, n))
        flush(entries);
}

static void add_basis_term(struct entries *entries, const struct term *term)
{
    entries->diagonal[term->index] += term->scale;
    if (++entries->basis_terms == entries->n)
        flush(entries);
}

static void add_to_diagonal(struct entries *entries, struct fading fading, const struct term *term)
{
    if (term->kind == TERM_MATRIX) {
        add_run(entries, 0, entries->n, fading, term->scale, term->values);
        return;
    }
    if (fading.lost > 0)
        add_run(entries, 0, entries->n, fading, 0, entries->low);
    add_run(entries, term->index, 1, no_fading, 1, &term->scale);
}

void entries_add(struct entries *entries, double keep, const struct term *term)
{
    struct fading fading = {.kept = keep, .lost = 1 - keep};
    size_t n = entries->n, width = numbers_width(entries->space);
    entries->is_zero &= term->scale == 0;
    if (entries->space == MATLUNCH_CLASSICAL) {
        add_to_diagonal(entries, fading, term);
    } else if (term->kind == TERM_MATRIX) {
        flush(entries);
        for (size_t i = 0; i < n; i++)
            add_run(entries, sum_packed_length(entries->space, i), (i + 1) * width, fading,
                    term->scale, term->values + i * n * width);
    } else if (term_rows(term) >= LARGEST_BATCH) {
        flush(entries);
        add_block(entries, fading, term);
    } else if (keep != 1 || term->scale != 0) {
        fade_batch(entries, keep);
        if (term->kind == TERM_BASIS)
            add_basis_term(entries, term);
        else
            for (size_t b = 0; b < term_rows(term); b++)
                add_dyad(entries, term_row_scale(term, b), term->values + b * n * width);
    }
}

const double *entries_packed(struct entries *entries)
{
    flush(entries);
    return entries->high;
}

bool entries_unpack(struct entries *entries, const void *packed)
{
    size_t length = sum_packed_length(entries->space, entries->n);
    bool is_zero = true;
    for (size_t i = 0; i < length; i++) {
        double entry;
        memcpy(&entry, (const char *)packed + i * sizeof entry, sizeof entry);
        if (!isfinite(entry))
            return false;
        is_zero &= entry == 0;
    }
    memcpy(entries->high, packed, length * sizeof(double));
    memset(entries->low, 0, length * sizeof(double));
    entries->is_zero = is_zero;
    empty_batch(entries);
    return true;
}

const double *entries_diagonal(struct entries *entries)
{
    size_t n = entries->n, width = numbers_width(entries->space);
    double *diagonal = entries->scratch;
    for (size_t i = 0; i < n; i++)
        diagonal[i] =
            entries->fading.kept * entries->high[i * (i + 3) / 2 * width] + entries->diagonal[i];
    for (size_t k = 0; k < entries->waiting; k++) {
        for (size_t part = 0; part < width; part++) {
            const double *x = entries->dyads + k * n * width + part, scale = entries->scales[k];
#pragma omp simd
            for (size_t i = 0; i < n; i++)
                diagonal[i] += scale * x[i * width] * x[i * width];
        }
    }
    return diagonal;
}

void entries_multiply(struct entries *entries, size_t count, const double *x, double *y)
{
    if (entries->basis_terms || !entries->waiting)
        flush(entries);
    size_t n = entries->n, width = numbers_width(entries->space), waiting = entries->waiting;
    if (width == 1)
        kernels_available(0)->multiply_packed(n, entries->high, count, x, y, entries->passes++ % 2);
    for (size_t at = 0; width == 2 && at < 2 * n * count; at += 2 * n)
        cblas_zhpmv(CblasRowMajor, CblasLower, n, (double[2]){1, 0}, entries->high, x + at, 1,
                    (double[2]){0, 0}, memset(y + at, 0, 2 * n * sizeof *y), 1);
    if (!waiting)
        return;
    double *overlaps = entries->scratch;
    numbers_multiply(width, count, waiting, n, (struct factor){x, n, CblasNoTrans},
                     (struct factor){entries->dyads, n, CblasConjTrans}, overlaps);
    for (size_t i = 0; i < count * waiting * width; i++)
        overlaps[i] *= entries->scales[i / width % waiting];
    numbers_accumulate(width, count, n, waiting, (struct factor){overlaps, waiting, CblasNoTrans},
                       (struct factor){entries->dyads, n, CblasNoTrans}, entries->fading.kept, y);
}

void entries_expand(struct entries *entries, double *matrix)
{
    size_t n = entries->n, width = numbers_width(entries->space);
    const double *packed = entries_packed(entries);
    if (entries->space == MATLUNCH_CLASSICAL) {
        memcpy(matrix, packed, n * sizeof *matrix);
        return;
    }
    for (size_t i = 0; i < n; i++)
        memcpy(matrix + i * n * width, packed + sum_packed_length(entries->space, i),
               (i + 1) * width * sizeof *matrix);
    numbers_mirror(width, n, matrix);
}
