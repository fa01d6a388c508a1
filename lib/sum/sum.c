#include "lib/sum/sum.h"

#include <math.h>
#include <string.h>

#include "lib/numerics/eigenbasis/graded.h"
#include "lib/numerics/kernels/kernels.h"
#include "lib/numerics/kernels/numbers.h"
#include "lib/sum/leading.h"

static const struct backend *const backends[] = {
    [MATLUNCH_REAL] = &lazy_backend,
    [MATLUNCH_COMPLEX] = &dense_backend,
    [MATLUNCH_CLASSICAL] = &diagonal_backend,
};

struct sum {
    struct entries entries;
    struct spectrum *whole, *leading; /* NULL until reserved; `leading` only with a cutoff */
    struct cutoff cutoff;

    /* The one in use. */
    const struct backend *backend;
    struct spectrum *spectrum;
    bool is_indefinite; /* sharpening has failed since the last term */
};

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
    return sum_entries_memory(space, n) + backends[space]->memory(space, n);
}

size_t sum_cutoff_memory(enum matlunch_space space, size_t n, size_t rank)
{
    return leading_suits(space, n, rank) ? leading_backend.memory(space, n) : 0;
}

/* Only the whole spectrum can start from the entries. */
static void make_stale(struct sum *sum)
{
    sum->backend = backends[sum->entries.space];
    sum->spectrum = sum->whole;
    if (sum->spectrum)
        sum->spectrum->is_current = false;
}

void sum_accumulate(struct sum *sum, double keep, const struct term *term)
{
    entries_add(&sum->entries, keep, term);
    make_stale(sum);
}

void sum_entries(struct sum *sum, double *matrix)
{
    entries_expand(&sum->entries, matrix);
}

void sum_pack(struct sum *sum, void *packed)
{
    size_t length = sum_packed_length(sum->entries.space, sum->entries.n);
    memcpy(packed, sum_triangle(sum), length * sizeof(double));
}

const double *sum_triangle(struct sum *sum)
{
    return entries_packed(&sum->entries);
}

bool sum_unpack(struct sum *sum, const void *packed)
{
    make_stale(sum);
    return entries_unpack(&sum->entries, packed);
}

bool sum_reserve_spectrum(struct sum *sum)
{
    struct entries *entries = &sum->entries;
    if (sum->whole)
        return true;
    bool leads = sum->cutoff.level && leading_suits(entries->space, entries->n, sum->cutoff.rank);
    sum->whole = backends[entries->space]->create(entries);
    sum->leading = leads ? leading_backend.create(entries) : NULL;
    if (!sum->whole || (leads && !sum->leading))
        sum_drop_spectrum(sum);
    make_stale(sum);
    return sum->whole;
}

static void refresh(struct sum *sum)
{
    make_stale(sum);
    sum->whole->is_current = sum->backend->refresh(sum->whole);
}

/* Moves between the leading pairs and the whole spectrum. */
static void meet_cutoff(struct sum *sum)
{
    if (!sum->leading || !sum_is_diagonalised(sum))
        return;
    if (!sum_is_whole(sum) && !leading_resolve(sum->leading, &sum->cutoff))
        refresh(sum);
    if (sum->whole->is_current &&
        leading_take_over(sum->leading, sum->backend, sum->whole, &sum->cutoff)) {
        sum->backend = &leading_backend;
        sum->spectrum = sum->leading;
    }
}

void sum_set_cutoff(struct sum *sum, struct cutoff cutoff)
{
    sum->cutoff = cutoff;
    meet_cutoff(sum);
}

bool sum_is_whole(const struct sum *sum)
{
    return sum->spectrum == sum->whole;
}

enum matlunch_status sum_diagonalise(struct sum *sum)
{
    if (sum_is_diagonalised(sum))
        return MATLUNCH_OK;
    if (!sum_reserve_spectrum(sum))
        return MATLUNCH_NO_MEMORY;
    sum->is_indefinite = false;
    refresh(sum);
    meet_cutoff(sum);
    return sum_is_diagonalised(sum) ? MATLUNCH_OK : MATLUNCH_NUMERICAL;
}

bool sum_is_diagonalised(const struct sum *sum)
{
    return sum->spectrum && sum->spectrum->is_current;
}

void sum_drop_spectrum(struct sum *sum)
{
    if (sum->whole)
        backends[sum->entries.space]->destroy(sum->whole);
    if (sum->leading)
        leading_backend.destroy(sum->leading);
    sum->spectrum = sum->whole = sum->leading = NULL;
}

const double *sum_eigenvalues(const struct sum *sum)
{
    return sum->spectrum->values;
}

bool sum_is_graded(struct sum *sum)
{
    return sum->entries.space != MATLUNCH_CLASSICAL &&
           graded_applies(sum->entries.n, entries_diagonal(&sum->entries));
}

void sum_sharpen(struct sum *sum, size_t index)
{
    const double *values = sum_eigenvalues(sum), small = GRADED_SHARE * values[sum->entries.n - 1];
    if (sum->is_indefinite || sum_is_sharp(sum) || !sum->backend->sharpen ||
        values[index] >= small || values[0] <= -small || !sum_is_graded(sum))
        return;
    sum->is_indefinite = !sum->backend->sharpen(sum->spectrum);
    if (sum->is_indefinite)
        refresh(sum);
}

bool sum_is_sharp(const struct sum *sum)
{
    return sum->spectrum->is_sharp;
}

void sum_weigh(struct sum *sum, const struct term *term, double *along)
{
    sum->backend->weigh(sum->spectrum, term, along);
}

void sum_weigh_rows(struct sum *sum, size_t rows, const double *values, const double *costs,
                    double *totals)
{
    sum->backend->weigh_rows(sum->spectrum, rows, values, costs, totals);
}

/* An upper bound on the norm of the term. */
static double norm_bound(const struct entries *entries, const struct term *term)
{
    size_t n = entries->n, length = n * numbers_width(entries->space);
    if (term->kind == TERM_BASIS)
        return fabs(term->scale);
    if (term->kind == TERM_MATRIX) {
        size_t count = entries->space == MATLUNCH_CLASSICAL ? n : n * length;
        return fabs(term->scale) * (double)length * kernels_available(0)->peak(count, term->values);
    }
    double norm = 0;
    for (size_t b = 0; b < term_rows(term); b++) {
        const double *x = term->values + b * length;
        norm += fabs(term_row_scale(term, b)) * cblas_ddot(length, x, 1, x, 1);
    }
    return norm;
}

enum matlunch_status sum_add(struct sum *sum, double keep, const struct term *term)
{
    double norm = kernels_available(0)->peak(sum->entries.n, sum_eigenvalues(sum));
    if (!isfinite(keep * norm + norm_bound(&sum->entries, term)))
        return MATLUNCH_NUMERICAL;
    sum->is_indefinite = false;
    bool has_followed = sum->backend->follow(sum->spectrum, keep, term);
    entries_add(&sum->entries, keep, term);
    if (!has_followed)
        refresh(sum);
    if (sum->leading && sum_is_whole(sum))
        leading_sit_out(sum->leading, term);
    meet_cutoff(sum);
    return MATLUNCH_OK;
}

void sum_to_eigenbasis(struct sum *sum, size_t count, const double *vectors, double *coordinates)
{
    sum->backend->to_eigenbasis(sum->spectrum, count, vectors, coordinates);
}

void sum_from_eigenbasis(struct sum *sum, size_t count, const double *coordinates, double *vectors)
{
    sum->backend->from_eigenbasis(sum->spectrum, count, coordinates, vectors);
}

void sum_compose(struct sum *sum, const double *weights, double *matrix)
{
    sum->backend->compose(sum->spectrum, weights, matrix);
}
