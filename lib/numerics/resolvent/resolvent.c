/* S = Q (T + Z'Z) Q', where the rows of Z are the dyads since the refresh. For z = Q'x and each
 * node s, Woodbury's identity gives
 *
 *     g(s) = x' (S + sI)^-1 x = z'y - |L^-1 Z y|^2,   y = (T + sI)^-1 z,
 *
 * where L L' = I + Z (T + sI)^-1 Z'. Adding x appends the row (L^-1 Z y, sqrt(1 + g)) to L.
 * Arrays hold one number for each node side by side, so every recurrence runs in vector lanes. */
#include "lib/numerics/resolvent/resolvent.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/numerics/eigenbasis/reflectors.h"
#include "lib/numerics/kernels/numbers.h"
#include "lib/numerics/kernels/shifts.h"
#include "lib/numerics/resolvent/quadrature.h"

enum {
    MOST_NODES = 88 /* of which the comparator takes 40 at most */
};

/* A rule resolves no eigenvalue below `least_resolved`, which costs a twentieth of that in s ln s.
 * Nor does it reach within a factor `clearance` of the round-off in T, so that T + sI is positive
 * definite at its smallest node. */
static const double least_resolved = 1e-8, clearance = 100;

/* The error allowed in a logarithm. The comparator's errors end at the next refresh. The loss's add
 * up for ever, so past the first n trials it is allowed less and less. */
static const double log_error = 1e-9, least_log_error = 1e-15;

struct resolvent {
    size_t n;
    double prior;
    struct reflectors reflectors;           /* Q */
    double *diagonal, *beside, *spectrum;   /* of T */
    size_t count, capacity;                 /* rows of Z */
    double trace, entropy, entropy_weighed; /* of S, and of S + xx' */

    /* The first `loss_nodes` nodes are for ln(S + prior I), and the rest for ln S. */
    size_t loss_nodes;
    double nodes[MOST_NODES], weights[MOST_NODES];
    double loss_offset, comparator_offset;

    struct shifts shifts;
    double *solved;   /* n x nodes: y */
    double *dyads;    /* capacity x n: Z, and then z */
    double *overlaps; /* capacity x nodes: Z y, and then z'y */
    double *factors;  /* for each MOST_LANES nodes, L packed by rows, with its diagonal inverted */
};

/* Balances a refresh, shared by this many trials, against the work that each dyad adds. */
static size_t capacity_for(size_t n)
{
    return (n / 6 / OVERLAP_ROWS + 5) * OVERLAP_ROWS;
}

static size_t triangle_length(size_t rows)
{
    return rows * (rows + 1) / 2;
}

static size_t storage_length(size_t n)
{
    size_t capacity = capacity_for(n);
    return padded(MOST_NODES * (3 * n + capacity + triangle_length(capacity)) +
                  capacity * padded(n) + 3 * n + reflectors_length(n));
}

size_t resolvent_memory(size_t n)
{
    return sizeof(struct resolvent) + storage_length(n) * sizeof(double);
}

struct resolvent *resolvent_new(size_t n, double prior)
{
    struct resolvent *self = malloc(sizeof *self);
    double *storage = aligned_doubles(storage_length(n));
    if (!self || !storage) {
        free(self);
        free(storage);
        return NULL;
    }
    size_t capacity = capacity_for(n);
    *self = (struct resolvent){
        .n = n, .shifts.n = n, .prior = prior, .count = capacity, .capacity = capacity};
    self->shifts.multipliers = storage;
    self->shifts.inverse_pivots = self->shifts.multipliers + MOST_NODES * n;
    self->solved = self->shifts.inverse_pivots + MOST_NODES * n;
    self->overlaps = self->solved + MOST_NODES * n;
    self->dyads = self->overlaps + MOST_NODES * capacity;
    self->factors = self->dyads + capacity * padded(n);
    self->diagonal = self->factors + MOST_NODES * triangle_length(capacity);
    self->beside = self->diagonal + n;
    self->spectrum = self->beside + n;
    self->reflectors = (struct reflectors){n, kernels_available(0), self->spectrum + n};
    memset(self->dyads, 0, capacity * padded(n) * sizeof(double));
    return self;
}

void resolvent_free(struct resolvent *self)
{
    if (self)
        free(self->shifts.multipliers);
    free(self);
}

bool resolvent_is_stale(const struct resolvent *self)
{
    return self->count == self->capacity;
}

/* Where the eigenvalues of S + shift I will lie until the next refresh. */
static struct interval reach(const struct resolvent *self, double shift)
{
    double lowest = self->spectrum[0], highest = self->spectrum[self->n - 1];
    double high = fabs(highest) + shift + (double)self->capacity;
    double round_off = fmax(-lowest, DBL_EPSILON * high);
    double low = fmax(lowest + shift, fmax(least_resolved, clearance * round_off));
    return (struct interval){low, fmax(low, high)};
}

/* The node count is rounded up to whole registers, and the two rules share the extra nodes. */
static void place_nodes(struct resolvent *self)
{
    struct interval loss = reach(self, self->prior), comparator = reach(self, 0);
    double share = (double)self->n / fmax(self->trace, (double)self->n);
    size_t for_loss = quadrature_size(loss, fmax(log_error * share, least_log_error));
    size_t for_comparator = quadrature_size(comparator, log_error);
    for_loss = least(for_loss, MOST_NODES - for_comparator);
    size_t count = padded(for_loss + for_comparator);
    size_t split = (count + for_loss - for_comparator) / 2;
    self->shifts.count = count;
    self->loss_nodes = split;
    self->loss_offset = quadrature_build(loss, split, self->nodes, self->weights);
    self->comparator_offset =
        quadrature_build(comparator, count - split, self->nodes + split, self->weights + split);
    for (size_t j = 0; j < split; j++)
        self->nodes[j] += self->prior;
}

static void factor_shifts(struct resolvent *self)
{
    size_t m = self->shifts.count;
    for (size_t i = 0; i < self->n; i++) {
        double beside = i ? self->beside[i - 1] : 0;
        for (size_t j = 0; j < m; j++) {
            double multiplier = i ? beside * self->shifts.inverse_pivots[(i - 1) * m + j] : 0;
            double pivot = (self->diagonal[i] - multiplier * beside) + self->nodes[j];
            self->shifts.multipliers[i * m + j] = multiplier;
            self->shifts.inverse_pivots[i * m + j] = 1 / pivot;
        }
    }
}

static void measure_entropy(struct resolvent *self)
{
    const double *s = self->spectrum;
    self->trace = self->entropy = 0;
    for (size_t i = 0; i < self->n; i++)
        self->trace += fmax(s[i], 0);
    for (size_t i = 0; i < self->n; i++)
        if (s[i] > DBL_MIN * self->trace)
            self->entropy -= s[i] * log(s[i] / self->trace);
}

bool resolvent_refresh(struct resolvent *self, const double *triangle)
{
    self->count = self->capacity;
    reflectors_make(&self->reflectors, triangle, self->diagonal, self->beside);
    memcpy(self->spectrum, self->diagonal, self->n * sizeof(double));
    memcpy(self->solved, self->beside, (self->n - 1) * sizeof(double));
    if (LAPACKE_dsterf_work(self->n, self->spectrum, self->solved) ||
        !numbers_are_finite(self->n, self->spectrum))
        return false;
    measure_entropy(self);
    place_nodes(self);
    factor_shifts(self);
    self->count = 0;
    return true;
}

/* Writes g at every node, and the row of each L that x would add. */
static void evaluate(struct resolvent *self, const double *x, double *g)
{
    const struct shift_kernels *kernels = self->reflectors.kernels->shifts;
    size_t n = self->n, m = self->shifts.count, count = self->count;
    double *z = memcpy(self->dyads + count * padded(n), x, n * sizeof *x);
    reflectors_forward(&self->reflectors, 1, z);
    kernels->solve(&self->shifts, z, self->solved);
    for (size_t k = 0; k <= count; k += OVERLAP_ROWS)
        kernels->overlap(&self->shifts, self->dyads + k * padded(n), self->solved,
                         self->overlaps + k * m);
    for (size_t first = 0; first < m; first += MOST_LANES) {
        double *factor = self->factors + first * triangle_length(self->capacity);
        double *corner = factor + MOST_LANES * (triangle_length(count) + count);
        kernels->extend_cholesky(count, factor, self->overlaps + first, m);
        for (size_t l = 0; l < MOST_LANES; l++) {
            g[first + l] = corner[l] < 0 ? 0 : corner[l];
            corner[l] = 1 / sqrt(1 + g[first + l]);
        }
    }
}

struct weighing resolvent_weigh(struct resolvent *self, const double *x)
{
    double g[MOST_NODES] = {0};
    evaluate(self, x, g);
    /* (s ln s)' = 1 + ln s, and ln(1 + g) is the integral of g along S + tau xx', 0 <= tau <= 1. */
    double log_along = self->loss_offset, growth = 1 + self->comparator_offset;
    for (size_t j = 0; j < self->loss_nodes; j++)
        log_along -= self->weights[j] * g[j];
    for (size_t j = self->loss_nodes; j < self->shifts.count; j++)
        growth -= self->weights[j] * log1p(g[j]);
    double trace = self->trace;
    double trace_growth = log1p(trace) + (trace > DBL_EPSILON ? trace * log1p(1 / trace) : 0);
    self->entropy_weighed = self->entropy + (trace_growth - growth);
    return (struct weighing){log_along, self->entropy_weighed};
}

void resolvent_add(struct resolvent *self)
{
    self->entropy = self->entropy_weighed;
    self->trace++;
    self->count++;
}
