#include "lib/spectrum/lazy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/kernels/numbers.h"
#include "lib/spectrum/chain.h"
#include "lib/spectrum/reflectors.h"

enum {
    SMALL = 40,       /* up to this size, each link is multiplied into the base at once */
    MOST_FOLDED = 64, /* dyads multiplied in between decompositions, which bounds round-off */
    FOLD_LENGTH = 4   /* multiplying in a longer chain costs more than a decomposition */
};

struct lazy {
    struct entries *entries;
    struct dense *base;
    struct reflectors reflectors; /* in the base's workspace */
    struct chain chain;
    bool is_reflected;        /* whether the base holds reflectors */
    bool was_written_out;     /* since the last refresh, so the next is likely to be as well */
    size_t dyads, most_dyads; /* in the chain */
    size_t crossings;         /* the work done on their links, in crossings by one vector */
    size_t age;               /* terms since the last refresh */

    bool has_projection;
    double *vector, *projection; /* the dyad last weighed, and its coordinates by slot */
    double rows[];               /* MOST_VECTORS rows of n */
};

/* With a refresh after every k dyads, a trial costs refresh / k + k link / 2 on average. The two
 * costs are fitted nanoseconds; only their ratio matters. */
static size_t best_interval(double n)
{
    double refresh = 0.025 * n * n * n + 1500 * n;
    double link = 3 * n + fmin(0.09 * n * n, 3.3 * n * cbrt(n));
    return (size_t)sqrt(2 * refresh / link);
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

size_t lazy_memory(size_t n)
{
    return own_memory(n) + chain_memory(plan_for(n));
}

struct lazy *lazy_new(struct entries *entries, struct dense *base, const struct kernels *kernels)
{
    struct lazy *lazy = calloc(1, own_memory(base->n));
    if (!lazy || !chain_init(&lazy->chain, plan_for(base->n), kernels)) {
        free(lazy);
        return NULL;
    }
    lazy->most_dyads = plan_for(base->n).dyads;
    lazy->entries = entries;
    lazy->base = base;
    lazy->reflectors = (struct reflectors){base->n, kernels, base->work};
    lazy->vector = lazy->rows + MOST_VECTORS * base->n;
    lazy->projection = lazy->vector + base->n;
    return lazy;
}

void lazy_free(struct lazy *lazy)
{
    if (lazy)
        chain_release(&lazy->chain);
    free(lazy);
}

/* Puts what is kept by slot in ascending order of eigenvalue. */
static void sort(const struct chain *chain, const double *by_slot, double *ascending)
{
    for (size_t i = 0; i < chain->n; i++)
        ascending[i] = by_slot[chain->order[i]];
}

static void empty_chain(struct lazy *lazy)
{
    chain_start(&lazy->chain, lazy->base->values);
    lazy->dyads = lazy->crossings = 0;
    lazy->has_projection = false;
}

void lazy_restart(struct lazy *lazy)
{
    empty_chain(lazy);
    lazy->is_reflected = false;
    lazy->age = 0;
}

static bool refresh_by_reflectors(struct lazy *lazy)
{
    struct dense *base = lazy->base;
    size_t n = base->n;
    double *diagonal = lazy->rows, *beside = diagonal + n;
    reflectors_make(&lazy->reflectors, entries_packed(lazy->entries), diagonal, beside);
    lazy_restart(lazy);
    lazy->is_reflected = true;
    if (!numbers_are_finite(2 * n - 1, diagonal) ||
        !chain_start_tridiagonal(&lazy->chain, diagonal, beside, lazy->projection))
        return false;
    sort(&lazy->chain, lazy->chain.values, base->values);
    return true;
}

static bool refresh_in_full(struct lazy *lazy)
{
    entries_expand(lazy->entries, lazy->base->vectors);
    bool is_finite = dense_decompose(lazy->base);
    lazy_restart(lazy);
    return is_finite;
}

bool lazy_refresh(struct lazy *lazy)
{
    bool in_full = lazy->was_written_out || lazy->base->n <= SMALL;
    lazy->was_written_out = false;
    return (!in_full && refresh_by_reflectors(lazy)) || refresh_in_full(lazy);
}

/* Multiplies the chain into the eigenvectors, by taking their matrix's columns through it. */
static void fold(struct lazy *lazy)
{
    size_t n = lazy->base->n;
    for (size_t first = 0; first < n; first += MOST_VECTORS) {
        size_t count = least(MOST_VECTORS, n - first);
        double *columns = lazy->base->vectors + first;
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

bool lazy_write_out(struct lazy *lazy)
{
    lazy->was_written_out = true;
    if (lazy->is_reflected || lazy->dyads > FOLD_LENGTH)
        return refresh_in_full(lazy);
    if (lazy->dyads)
        fold(lazy);
    return true;
}

/* Vectors that cross together share the Cauchy entries, and cost about half as much. */
static void count_crossings(struct lazy *lazy, size_t vectors)
{
    lazy->crossings += lazy->dyads * (1 + vectors / 2);
}

/* A refresh is due when the chain has cost as much, which is sooner if eigenvectors are read. */
static bool is_refresh_due(const struct lazy *lazy)
{
    size_t most = lazy->most_dyads;
    return lazy->dyads == most || 2 * lazy->crossings > most * most ||
           lazy->age == most + MOST_FOLDED;
}

/* Writes the coordinates, by slot, of up to MOST_VECTORS vectors. */
static void project(struct lazy *lazy, size_t count, const double *vectors, double *rows)
{
    const struct dense *base = lazy->base;
    if (lazy->is_reflected) {
        memcpy(rows, vectors, count * base->n * sizeof *rows);
        reflectors_forward(&lazy->reflectors, count, rows);
    } else {
        dense_to_eigenbasis(base, count, vectors, rows);
    }
    chain_forward(&lazy->chain, count, rows);
    count_crossings(lazy, count);
}

static void project_term(struct lazy *lazy, const struct term *term)
{
    size_t bytes = lazy->base->n * sizeof(double);
    const double *vector = term->values;
    if (term->kind == TERM_BASIS) {
        vector = memset(lazy->rows, 0, bytes);
        lazy->rows[term->index] = 1;
    }
    if (lazy->has_projection && memcmp(vector, lazy->vector, bytes) == 0)
        return;
    memcpy(lazy->vector, vector, bytes);
    project(lazy, 1, lazy->vector, lazy->projection);
    lazy->has_projection = true;
}

void lazy_weigh(struct lazy *lazy, const struct term *term, double *along)
{
    project_term(lazy, term);
    sort(&lazy->chain, lazy->projection, along);
    for (size_t i = 0; i < lazy->base->n; i++)
        along[i] *= along[i];
}

bool lazy_add(struct lazy *lazy, double keep, const struct term *term)
{
    struct chain *chain = &lazy->chain;
    if (keep == 1 && term->scale == 0)
        return true;
    if (is_refresh_due(lazy) && !lazy_refresh(lazy))
        return false;
    lazy->age++;
    for (size_t i = 0; i < chain->n; i++)
        chain->values[i] *= keep;
    if (term->scale != 0) {
        project_term(lazy, term);
        lazy->has_projection = false;
        lazy->dyads++;
        if (!chain_add(chain, term->scale, lazy->projection))
            return false;
    }
    sort(chain, chain->values, lazy->base->values);
    if (chain->n <= SMALL)
        lazy_write_out(lazy);
    return true;
}

void lazy_to_eigenbasis(struct lazy *lazy, size_t count, const double *vectors, double *coordinates)
{
    size_t n = lazy->base->n;
    for (size_t first = 0; first < count; first += MOST_VECTORS) {
        size_t group = least(MOST_VECTORS, count - first);
        project(lazy, group, vectors + first * n, lazy->rows);
        for (size_t v = 0; v < group; v++)
            sort(&lazy->chain, lazy->rows + v * n, coordinates + (first + v) * n);
    }
}

void lazy_from_eigenbasis(struct lazy *lazy, size_t count, const double *coordinates,
                          double *vectors)
{
    const struct dense *base = lazy->base;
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
            dense_from_eigenbasis(base, group, rows, result);
    }
    if (lazy->is_reflected)
        reflectors_backward(&lazy->reflectors, count, vectors);
}
