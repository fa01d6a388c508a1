#include "lib/spectrum/entries.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/kernels/numbers.h"

enum {
    LARGEST_BATCH = 32
};

static const struct fading no_fading = {.kept = 1, .lost = 0};

size_t sum_packed_length(enum matlunch_space space, size_t n)
{
    return space == MATLUNCH_CLASSICAL ? n : numbers_width(space) * (n * (n + 1) / 2);
}

/* The dyads in a full batch, and also the rows of the triangle that one product updates. */
static size_t batch_size(enum matlunch_space space, size_t n)
{
    return space == MATLUNCH_CLASSICAL ? 0 : least(n, LARGEST_BATCH);
}

size_t entries_memory(enum matlunch_space space, size_t n)
{
    size_t batch = batch_size(space, n);
    size_t for_batch = batch + numbers_width(space) * batch * (2 * n + batch);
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
    entries->dyads = entries->scales + batch;
    entries->scratch = entries->dyads + batch * n * numbers_width(space);
    return true;
}

void entries_release(struct entries *entries)
{
    free(entries->high);
}

static size_t row_start(const struct entries *entries, size_t row)
{
    return sum_packed_length(entries->space, row);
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

/* Adds the batch's part in `rows` rows of the triangle, from `first`. */
static void flush_rows(struct entries *entries, size_t first, size_t rows)
{
    size_t n = entries->n, width = numbers_width(entries->space), columns = first + rows;
    double *scaled = entries->scratch, *product = scaled + entries->waiting * rows * width;
    for (size_t k = 0; k < entries->waiting; k++) {
        const double *dyad = entries->dyads + (k * n + first) * width;
        for (size_t i = 0; i < rows * width; i++)
            scaled[k * rows * width + i] = entries->scales[k] * dyad[i];
    }
    numbers_multiply(width, rows, columns, entries->waiting,
                     (struct factor){scaled, rows, CblasConjTrans},
                     (struct factor){entries->dyads, n, CblasNoTrans}, product);
    for (size_t i = first; i < columns; i++) {
        double *row = product + (i - first) * columns * width;
        if (width == 2)
            row[2 * i + 1] = 0;
        add_run(entries, row_start(entries, i), (i + 1) * width, entries->fading, 1, row);
    }
}

static void flush(struct entries *entries)
{
    if (!entries->waiting)
        return;
    size_t n = entries->n, rows = batch_size(entries->space, n);
    for (size_t first = 0; first < n; first += rows)
        flush_rows(entries, first, least(rows, n - first));
    entries->waiting = 0;
    entries->fading = no_fading;
}

static void add_to_batch(struct entries *entries, double keep, const struct term *term)
{
    size_t n = entries->n, width = numbers_width(entries->space);
    double *dyad = entries->dyads + entries->waiting * n * width;
    if (term->kind == TERM_BASIS) {
        memset(dyad, 0, n * width * sizeof *dyad);
        dyad[term->index * width] = 1;
    } else {
        memcpy(dyad, term->values, n * width * sizeof *dyad);
        numbers_conjugate(width, n, dyad);
    }
    for (size_t k = 0; k < entries->waiting; k++)
        entries->scales[k] *= keep;
    entries->scales[entries->waiting++] = term->scale;
    entries->fading.lost += (1 - keep) * entries->fading.kept;
    entries->fading.kept *= keep;
    if (entries->waiting == batch_size(entries->space, n))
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
            add_run(entries, row_start(entries, i), (i + 1) * width, fading, term->scale,
                    term->values + i * n * width);
    } else if (keep != 1 || term->scale != 0) {
        add_to_batch(entries, keep, term);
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
    entries->waiting = 0;
    entries->fading = no_fading;
    return true;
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
        memcpy(matrix + i * n * width, packed + row_start(entries, i),
               (i + 1) * width * sizeof *matrix);
    numbers_mirror(width, n, matrix);
}

/* Adds the term to the lower triangle's part of row i. */
static void add_term_to_row(const struct term *term, size_t width, size_t n, size_t i, double *row)
{
    const double *x = term->values;
    if (term->kind == TERM_BASIS) {
        row[i * width] += i == term->index ? term->scale : 0;
    } else if (term->kind == TERM_MATRIX) {
        for (size_t j = 0; j < (i + 1) * width; j++)
            row[j] += term->scale * x[i * n * width + j];
    } else if (width == 1) {
        for (size_t j = 0; j <= i; j++)
            row[j] += term->scale * x[i] * x[j];
    } else {
        double re = term->scale * x[2 * i], im = term->scale * x[2 * i + 1];
        for (size_t j = 0; j <= i; j++) {
            row[2 * j] += re * x[2 * j] + im * x[2 * j + 1];
            row[2 * j + 1] += im * x[2 * j] - re * x[2 * j + 1];
        }
    }
}

void entries_preview(struct entries *entries, double keep, const struct term *term, double *matrix)
{
    size_t n = entries->n, width = numbers_width(entries->space);
    const double *packed = entries_packed(entries);
    for (size_t i = 0; i < n; i++) {
        double *row = matrix + i * n * width;
        for (size_t j = 0; j < (i + 1) * width; j++)
            row[j] = keep * *packed++;
        add_term_to_row(term, width, n, i, row);
    }
    numbers_mirror(width, n, matrix);
}
