/* The back end of a real sum, which follows dyads without a decomposition each.
 *
 * The eigenbasis is a base, from the last refresh, followed by a chain with a rank-one update for
 * each dyad since. The base is a `struct dense`, which holds either eigenvectors or the reflectors
 * of a tridiagonal form. Its eigenvalues are always current. docs/eigenbasis.md gives the method.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/eigenbasis/chain.h"
#include "lib/numerics/eigenbasis/reflectors.h"
#include "lib/numerics/kernels/numbers.h"
#include "lib/sum/dense.h"

enum {
    SMALL = 40,       /* up to this size, each update is multiplied into the base at once */
    MOST_FOLDED = 64, /* dyads multiplied in between decompositions, which bounds round-off */
    FOLD_LENGTH = 4   /* multiplying in a longer chain costs more than a decomposition */
};

struct lazy {
    struct dense base;
    struct reflectors reflectors; /* in the base's workspace */
    struct chain chain;
    bool is_reflected;        /* whether the base holds reflectors */
    bool was_written_out;     /* since the last refresh, so the next is likely to be as well */
    size_t dyads, most_dyads; /* in the chain */
    size_t crossings;         /* the work done on their updates, in crossings by one vector */
    size_t age;               /* terms since the last refresh */

    bool has_projection;
    double *vector, *projection; /* the dyad last weighed, and its coordinates by slot */
    double rows[];               /* MOST_VECTORS rows of n */
};

/* With a refresh after every k dyads, a trial costs refresh / k + k update / 2 on average. The two
 * costs are fitted nanoseconds; only their ratio matters. */
static size_t best_interval(double n)
{
    double refresh = 0.025 * n * n * n + 1500 * n;
    double update = 3 * n + fmin(0.09 * n * n, 3.3 * n * cbrt(n));
    return (size_t)sqrt(2 * refresh / update);
}

static struct chain_plan plan_for(size_t n)
{
    if (n <= SMALL)
        return (struct chain_plan){.n = n, .dyads = 1};
    return (struct chain_plan){.n = n, .dyads = best_interval(n), .tridiagonal = true};
}

static size_t own_memory(size_t n)
{
    return sizeof(struct lazy) + (MOST_VECTORS + 2) * n * sizeof(double);
}

static size_t lazy_memory(enum matlunch_space space, size_t n)
{
    return dense_backend.memory(space, n) + own_memory(n) + chain_memory(plan_for(n));
}

static struct spectrum *lazy_create(struct entries *entries)
{
    size_t n = entries->n;
    struct lazy *lazy = (struct lazy *)dense_new(entries, own_memory(n));
    if (!lazy || !chain_init(&lazy->chain, plan_for(n), kernels_available(0))) {
        free(lazy);
        return NULL;
    }
    lazy->most_dyads = plan_for(n).dyads;
    lazy->reflectors = (struct reflectors){n, kernels_available(0), lazy->base.work};
    lazy->vector = lazy->rows + MOST_VECTORS * n;
    lazy->projection = lazy->vector + n;
    return &lazy->base.spectrum;
}

static void lazy_destroy(void *self)
{
    chain_release(&((struct lazy *)self)->chain);
    free(self);
}

/* Puts what is kept by slot in ascending order of eigenvalue. */
static void sort(const struct chain *chain, const double *by_slot, double *ascending)
{
    for (size_t i = 0; i < chain->n; i++)
        ascending[i] = by_slot[chain->order[i]];
}

static void empty_chain(struct lazy *lazy)
{
    chain_start(&lazy->chain, lazy->base.spectrum.values);
    lazy->dyads = lazy->crossings = 0;
    lazy->has_projection = false;
}

static void restart(struct lazy *lazy)
{
    empty_chain(lazy);
    lazy->is_reflected = false;
    lazy->age = 0;
}

static bool refresh_by_reflectors(struct lazy *lazy)
{
    struct dense *base = &lazy->base;
    size_t n = base->n;
    double *diagonal = lazy->rows, *beside = diagonal + n;
    reflectors_make(&lazy->reflectors, entries_packed(base->spectrum.entries), diagonal, beside);
    restart(lazy);
    lazy->is_reflected = true;
    base->spectrum.is_sharp = false;
    if (!numbers_are_finite(2 * n - 1, diagonal) ||
        !chain_start_tridiagonal(&lazy->chain, diagonal, beside, lazy->projection))
        return false;
    sort(&lazy->chain, lazy->chain.values, base->spectrum.values);
    return true;
}

static bool refresh_in_full(struct lazy *lazy)
{
    struct spectrum *spectrum = &lazy->base.spectrum;
    spectrum->is_sharp = false;
    bool is_finite =
        lazy->base.n <= SMALL || spectrum->entries->is_zero
            ? dense_backend.refresh(spectrum)
            : reflectors_decompose(&lazy->reflectors, entries_packed(spectrum->entries),
                                   spectrum->values, lazy->base.vectors);
    restart(lazy);
    return is_finite;
}

static bool lazy_refresh(void *self)
{
    struct lazy *lazy = self;
    bool in_full =
        lazy->was_written_out || lazy->base.n <= SMALL || lazy->base.spectrum.entries->is_zero;
    lazy->was_written_out = false;
    return (!in_full && refresh_by_reflectors(lazy)) || refresh_in_full(lazy);
}

static bool lazy_sharpen(void *self)
{
    bool is_made = dense_backend.sharpen(self);
    restart(self);
    return is_made;
}

/* Multiplies the chain into the eigenvectors, by taking their matrix's columns through it. */
static void fold(struct lazy *lazy)
{
    size_t n = lazy->base.n;
    for (size_t first = 0; first < n; first += MOST_VECTORS) {
        size_t count = least(MOST_VECTORS, n - first);
        double *columns = lazy->base.vectors + first;
        for (size_t i = 0; i < n; i++)
            for (size_t v = 0; v < count; v++)
                lazy->rows[v * n + i] = columns[i * n + v];
        chain_forward(&lazy->chain, count, lazy->rows);
        for (size_t i = 0; i < n; i++)
            for (size_t v = 0; v < count; v++)
                columns[i * n + v] = lazy->rows[v * n + lazy->chain.order[i]];
    }
    empty_chain(lazy);
}

/* Makes the base's eigenvectors the whole eigenbasis. If LAPACK fails, they are NaN. */
static struct dense *write_out(struct lazy *lazy)
{
    struct dense *base = &lazy->base;
    lazy->was_written_out = true;
    if (lazy->is_reflected || (lazy->dyads > FOLD_LENGTH && !base->spectrum.is_sharp))
        base->spectrum.is_current = refresh_in_full(lazy);
    else if (lazy->dyads)
        fold(lazy);
    for (size_t i = 0; !base->spectrum.is_current && i < base->n * base->n; i++)
        base->vectors[i] = NAN;
    return base;
}

/* Vectors that cross together share the Cauchy entries, and cost about half as much. */
static void count_crossings(struct lazy *lazy, size_t vectors)
{
    lazy->crossings += lazy->dyads * (1 + vectors / 2);
}

/* A refresh is due when the chain has cost as much, which is sooner if eigenvectors are read. */
static bool is_refresh_due(const struct lazy *lazy, size_t more_dyads)
{
    size_t most = lazy->most_dyads;
    return lazy->dyads + more_dyads > most || 2 * lazy->crossings > most * most ||
           lazy->age >= most + MOST_FOLDED;
}

/* Writes the coordinates, by slot, of up to MOST_VECTORS vectors. */
static void project(struct lazy *lazy, size_t count, const double *vectors, double *rows)
{
    struct dense *base = &lazy->base;
    if (lazy->is_reflected) {
        memcpy(rows, vectors, count * base->n * sizeof *rows);
        reflectors_forward(&lazy->reflectors, count, rows);
    } else {
        dense_backend.to_eigenbasis(base, count, vectors, rows);
    }
    chain_forward(&lazy->chain, count, rows);
    count_crossings(lazy, count);
}

static void project_term(struct lazy *lazy, const struct term *term, size_t row)
{
    size_t bytes = lazy->base.n * sizeof(double);
    const double *vector;
    if (term->kind == TERM_BASIS) {
        vector = memset(lazy->rows, 0, bytes);
        lazy->rows[term->index] = 1;
    } else {
        vector = term->values + row * lazy->base.n;
    }
    if (lazy->has_projection && memcmp(vector, lazy->vector, bytes) == 0)
        return;
    memcpy(lazy->vector, vector, bytes);
    project(lazy, 1, lazy->vector, lazy->projection);
    lazy->has_projection = true;
}

static void lazy_weigh(void *self, const struct term *term, double *along)
{
    struct lazy *lazy = self;
    if (term->kind == TERM_MATRIX) {
        dense_backend.weigh(write_out(lazy), term, along);
        return;
    }
    project_term(lazy, term, 0);
    sort(&lazy->chain, lazy->projection, along);
    for (size_t i = 0; i < lazy->base.n; i++)
        along[i] *= along[i];
}

/* Matrix products with the written-out eigenvectors repay a decomposition at about n / 2 rows. */
static void lazy_weigh_rows(void *self, size_t rows, const double *values, const double *costs,
                            double *totals)
{
    struct lazy *lazy = self;
    size_t n = lazy->base.n;
    if (2 * rows > n)
        write_out(lazy);
    if (!lazy->is_reflected && !lazy->dyads) {
        dense_backend.weigh_rows(lazy, rows, values, costs, totals);
        return;
    }
    double *by_slot = lazy->projection;
    lazy->has_projection = false;
    for (size_t i = 0; i < n; i++)
        by_slot[lazy->chain.order[i]] = costs[i];
    for (size_t first = 0; first < rows; first += MOST_VECTORS) {
        size_t group = least(MOST_VECTORS, rows - first);
        project(lazy, group, values + first * n, lazy->rows);
        for (size_t v = 0; v < group; v++)
            totals[first + v] = numbers_weighted_squares(1, n, by_slot, lazy->rows + v * n);
    }
}

static bool lazy_follow(void *self, double keep, const struct term *term)
{
    struct lazy *lazy = self;
    struct chain *chain = &lazy->chain;
    if (keep == 1 && term->scale == 0)
        return true;
    if ((term->kind == TERM_MATRIX && term->scale != 0) || is_refresh_due(lazy, term_rows(term)))
        return false;
    lazy->age += term_rows(term);
    for (size_t i = 0; i < chain->n; i++)
        chain->values[i] *= keep;
    for (size_t b = 0; b < term_rows(term); b++) {
        if (term_row_scale(term, b) == 0)
            continue;
        project_term(lazy, term, b);
        lazy->has_projection = false;
        lazy->dyads++;
        chain->is_graded = lazy->base.spectrum.is_sharp;
        if (!chain_add(chain, term_row_scale(term, b), lazy->projection))
            return false;
        lazy->base.spectrum.is_sharp = chain->is_graded;
    }
    sort(chain, chain->values, lazy->base.spectrum.values);
    if (chain->n <= SMALL)
        write_out(lazy);
    return true;
}

static void lazy_to_eigenbasis(void *self, size_t count, const double *vectors, double *coordinates)
{
    struct lazy *lazy = self;
    size_t n = lazy->base.n;
    for (size_t first = 0; first < count; first += MOST_VECTORS) {
        size_t group = least(MOST_VECTORS, count - first);
        project(lazy, group, vectors + first * n, lazy->rows);
        for (size_t v = 0; v < group; v++)
            sort(&lazy->chain, lazy->rows + v * n, coordinates + (first + v) * n);
    }
}

static void lazy_from_eigenbasis(void *self, size_t count, const double *coordinates,
                                 double *vectors)
{
    struct lazy *lazy = self;
    struct dense *base = &lazy->base;
    size_t n = base->n;
    for (size_t first = 0; first < count; first += MOST_VECTORS) {
        size_t group = least(MOST_VECTORS, count - first);
        double *result = vectors + first * n, *rows = lazy->is_reflected ? result : lazy->rows;
        for (size_t v = 0; v < group; v++)
            for (size_t i = 0; i < n; i++)
                rows[v * n + lazy->chain.order[i]] = coordinates[(first + v) * n + i];
        chain_backward(&lazy->chain, group, rows);
        count_crossings(lazy, group);
        if (!lazy->is_reflected)
            dense_backend.from_eigenbasis(base, group, rows, result);
    }
    if (lazy->is_reflected)
        reflectors_backward(&lazy->reflectors, count, vectors);
}

static void lazy_compose(void *self, const double *weights, double *matrix)
{
    dense_backend.compose(write_out(self), weights, matrix);
}

const struct backend lazy_backend = {
    .memory = lazy_memory,
    .create = lazy_create,
    .destroy = lazy_destroy,
    .refresh = lazy_refresh,
    .follow = lazy_follow,
    .sharpen = lazy_sharpen,
    .weigh = lazy_weigh,
    .weigh_rows = lazy_weigh_rows,
    .to_eigenbasis = lazy_to_eigenbasis,
    .from_eigenbasis = lazy_from_eigenbasis,
    .compose = lazy_compose,
};
