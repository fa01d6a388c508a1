#include "lib/spectrum/sum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/kernels/numbers.h"
#include "lib/spectrum/dense.h"
#include "lib/spectrum/entries.h"
#include "lib/spectrum/graded.h"
#include "lib/spectrum/lazy.h"

/* In the classical space the entries are the eigenvalues, and the eigenbasis is the identity. */
struct sum {
    struct entries entries;
    struct dense dense;
    struct lazy *lazy; /* in the real space, where it has charge of `dense` */
    bool is_diagonalised;
    bool is_sharp;
};

static bool is_classical(const struct sum *sum)
{
    return sum->entries.space == MATLUNCH_CLASSICAL;
}

struct sum *sum_new(enum matlunch_space space, size_t n)
{
    struct sum *sum = calloc(1, sizeof *sum);
    if (sum && entries_init(&sum->entries, space, n))
        return sum;
    free(sum);
    return NULL;
}

void sum_free(struct sum *sum)
{
    if (!sum)
        return;
    sum_drop_spectrum(sum);
    entries_release(&sum->entries);
    free(sum);
}

size_t sum_entries_memory(enum matlunch_space space, size_t n)
{
    return sizeof(struct sum) + entries_memory(space, n);
}

size_t sum_memory_bound(enum matlunch_space space, size_t n)
{
    size_t dense = space == MATLUNCH_CLASSICAL ? 0 : dense_memory(space, n);
    size_t lazy = space == MATLUNCH_REAL ? lazy_memory(n) : 0;
    return sum_entries_memory(space, n) + dense + lazy;
}

void sum_accumulate(struct sum *sum, double keep, const struct term *term)
{
    entries_add(&sum->entries, keep, term);
    sum->is_diagonalised = false;
}

void sum_entries(struct sum *sum, double *matrix)
{
    entries_expand(&sum->entries, matrix);
}

void sum_pack(struct sum *sum, void *packed)
{
    size_t length = sum_packed_length(sum->entries.space, sum->entries.n);
    memcpy(packed, entries_packed(&sum->entries), length * sizeof(double));
}

const double *sum_triangle(struct sum *sum)
{
    return entries_packed(&sum->entries);
}

bool sum_unpack(struct sum *sum, const void *packed)
{
    sum->is_diagonalised = false;
    return entries_unpack(&sum->entries, packed);
}

bool sum_reserve_spectrum(struct sum *sum)
{
    if (is_classical(sum) || sum->dense.vectors)
        return true;
    if (!dense_init(&sum->dense, sum->entries.space, sum->entries.n))
        return false;
    if (sum->entries.space == MATLUNCH_COMPLEX)
        return true;
    sum->lazy = lazy_new(&sum->entries, &sum->dense, kernels_available(0));
    if (!sum->lazy)
        dense_release(&sum->dense);
    return sum->lazy;
}

/* Takes up a decomposition that `dense` has just made, unless that failed. */
static bool start_from_dense(struct sum *sum, bool is_made)
{
    if (is_made && sum->lazy)
        lazy_restart(sum->lazy);
    return is_made;
}

static bool diagonalise(struct sum *sum)
{
    if (is_classical(sum))
        return numbers_are_finite(sum->entries.n, sum->entries.high);
    if (sum->entries.is_zero) {
        dense_clear(&sum->dense);
        return start_from_dense(sum, true);
    }
    if (sum->lazy)
        return lazy_refresh(sum->lazy);
    entries_expand(&sum->entries, sum->dense.vectors);
    return dense_decompose(&sum->dense);
}

enum matlunch_status sum_diagonalise(struct sum *sum)
{
    if (sum->is_diagonalised)
        return MATLUNCH_OK;
    if (!sum_reserve_spectrum(sum))
        return MATLUNCH_NO_MEMORY;
    sum->is_sharp = false;
    sum->is_diagonalised = diagonalise(sum);
    return sum->is_diagonalised ? MATLUNCH_OK : MATLUNCH_NUMERICAL;
}

bool sum_is_diagonalised(const struct sum *sum)
{
    return sum->is_diagonalised;
}

void sum_drop_spectrum(struct sum *sum)
{
    lazy_free(sum->lazy);
    sum->lazy = NULL;
    dense_release(&sum->dense);
    sum->is_diagonalised = false;
}

const double *sum_eigenvalues(const struct sum *sum)
{
    return is_classical(sum) ? sum->entries.high : sum->dense.values;
}

/* For when LAPACK fails in a call that cannot: what is read is NaN, and the spectrum is stale. */
static void spoil(struct sum *sum)
{
    sum->is_diagonalised = false;
    for (size_t i = 0; i < sum->dense.n * sum->dense.n; i++)
        sum->dense.vectors[i] = NAN;
}

static struct dense *written_out(struct sum *sum)
{
    if (sum->lazy && !lazy_write_out(sum->lazy))
        spoil(sum);
    return &sum->dense;
}

bool sum_sharpen(struct sum *sum)
{
    if (sum->is_sharp || !sum->lazy || !graded_applies(sum->entries.n, sum_triangle(sum)))
        return sum->is_sharp;
    sum->is_sharp = graded_decompose(&sum->dense, sum_triangle(sum));
    lazy_restart(sum->lazy);
    if (!sum->is_sharp)
        spoil(sum);
    return sum->is_sharp;
}

void sum_weigh(struct sum *sum, const struct term *term, double *along)
{
    size_t n = sum->entries.n;
    if (sum->lazy && term->kind != TERM_MATRIX) {
        lazy_weigh(sum->lazy, term, along);
    } else if (!is_classical(sum)) {
        dense_weigh(written_out(sum), term, along);
    } else if (term->kind == TERM_MATRIX) {
        memcpy(along, term->values, n * sizeof *along);
    } else {
        memset(along, 0, n * sizeof *along);
        along[term->index] = 1;
    }
}

static bool diagonal_stays_finite(const struct entries *entries, double keep,
                                  const struct term *term)
{
    if (term->kind == TERM_BASIS)
        return isfinite(keep * entries->high[term->index] + term->scale);
    bool finite = true;
    for (size_t i = 0; i < entries->n; i++)
        finite &= isfinite(keep * entries->high[i] + term->scale * term->values[i]) != 0;
    return finite;
}

/* Moves the spectrum to that of keep C + term, before the entries change. */
static bool follow(struct sum *sum, double keep, const struct term *term)
{
    if (is_classical(sum))
        return diagonal_stays_finite(&sum->entries, keep, term);
    bool is_dense = term->kind == TERM_MATRIX && term->scale != 0;
    if (sum->lazy && !is_dense && lazy_add(sum->lazy, keep, term))
        return true;
    if (!sum->lazy && term->scale == 0) {
        cblas_dscal(sum->dense.n, keep, sum->dense.values, 1);
        return true;
    }
    entries_preview(&sum->entries, keep, term, sum->dense.vectors);
    return start_from_dense(sum, dense_decompose(&sum->dense));
}

enum matlunch_status sum_add(struct sum *sum, double keep, const struct term *term)
{
    sum->is_sharp = false;
    sum->is_diagonalised = follow(sum, keep, term);
    if (!sum->is_diagonalised)
        return MATLUNCH_NUMERICAL;
    entries_add(&sum->entries, keep, term);
    return MATLUNCH_OK;
}

void sum_to_eigenbasis(struct sum *sum, size_t count, const double *vectors, double *coordinates)
{
    if (is_classical(sum))
        memcpy(coordinates, vectors, count * sum->entries.n * sizeof *vectors);
    else if (sum->lazy)
        lazy_to_eigenbasis(sum->lazy, count, vectors, coordinates);
    else
        dense_to_eigenbasis(&sum->dense, count, vectors, coordinates);
}

void sum_from_eigenbasis(struct sum *sum, size_t count, const double *coordinates, double *vectors)
{
    if (is_classical(sum))
        memcpy(vectors, coordinates, count * sum->entries.n * sizeof *vectors);
    else if (sum->lazy)
        lazy_from_eigenbasis(sum->lazy, count, coordinates, vectors);
    else
        dense_from_eigenbasis(&sum->dense, count, coordinates, vectors);
}

void sum_compose(struct sum *sum, const double *weights, double *matrix)
{
    if (is_classical(sum))
        memcpy(matrix, weights, sum->entries.n * sizeof *matrix);
    else
        dense_compose(written_out(sum), weights, matrix);
}
