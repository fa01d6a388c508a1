#include "lib/numerics/krylov/compact.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/numerics/kernels/tiles.h"

static const double largest_multiple = INT32_MAX - 1, fine_units = 0x1p30;
static const double least_scale = 0x1p-1000; /* so that its inverse is finite */

struct compact {
    size_t n;
    const struct kernels *kernels;
    double unit;
    int32_t *coarse, *fine; /* tiles, zero on the diagonal and above it */
    double *diagonal, *row;
    double *dither; /* in [0, 1): entry (i, j) takes number i + j */
    bool has_fine, upwards;
};

static size_t storage_length(size_t n)
{
    return tiles_row(padded(n)) + 4 * padded(n);
}

size_t compact_memory(size_t n)
{
    return sizeof(struct compact) + storage_length(n) * sizeof(double);
}

struct compact *compact_new(size_t n)
{
    struct compact *self = malloc(sizeof *self);
    double *storage = aligned_doubles(storage_length(n));
    if (!self || !storage) {
        free(self);
        free(storage);
        return NULL;
    }
    memset(storage, 0, storage_length(n) * sizeof *storage);
    *self = (struct compact){.n = n, .kernels = kernels_available(0), .coarse = (int32_t *)storage};
    self->fine = self->coarse + tiles_row(padded(n));
    self->row = storage + tiles_row(padded(n));
    self->diagonal = self->row + padded(n);
    self->dither = self->diagonal + padded(n);
    for (size_t k = 0; k < 2 * padded(n); k++)
        self->dither[k] = fmod(M_SQRT2 * (double)(k * k), 1);
    return self;
}

void compact_free(struct compact *self)
{
    if (self)
        free(self->coarse);
    free(self);
}

static double largest_off_diagonal(const struct compact *self, const double *triangle)
{
    double largest = 0;
    for (size_t i = 0; i < self->n; triangle += ++i)
        largest = fmax(largest, self->kernels->peak(i, triangle));
    return largest;
}

/* The dither keeps equal entries from all erring alike, and unrelated errors of under a unit make
 * a matrix of norm about sqrt(n) units. */
double compact_load(struct compact *self, const double *triangle, double tolerance)
{
    double beside = largest_off_diagonal(self, triangle), peak = fmax(beside, least_scale);
    for (size_t i = 0; i < self->n; i++)
        peak = fmax(peak, fabs(triangle[i * (i + 3) / 2]));
    double scale = ldexp(1, ilogb(peak)), inverse = 1 / scale;
    self->unit = fmax(beside * inverse, DBL_EPSILON) / largest_multiple;
    self->upwards = false;
    self->has_fine = 4 * sqrt((double)self->n) * self->unit > tolerance * inverse;
    for (size_t i = 0; i < self->n; triangle += ++i) {
        const double *dither = self->dither + i;
        size_t at = tiles_row(i);
#pragma omp simd
        for (size_t j = 0; j < i; j++)
            self->row[j] = inverse * triangle[j];
        memset(self->row + i, 0, (padded(i) - i) * sizeof *triangle);
        self->kernels->tiles->round_row(i, 1 / self->unit, self->row, dither, self->coarse + at);
        if (self->has_fine)
            self->kernels->tiles->round_row(i, fine_units, self->row, dither, self->fine + at);
        self->diagonal[i] = inverse * triangle[i];
    }
    return scale;
}

void compact_multiply(struct compact *self, const double *x, double *y)
{
#pragma omp simd
    for (size_t i = 0; i < self->n; i++)
        y[i] += self->diagonal[i] * x[i];
    self->upwards = !self->upwards;
    self->kernels->tiles->multiply(self->n, self->coarse, self->unit, x, y, self->upwards);
    if (self->has_fine)
        self->kernels->tiles->multiply(self->n, self->fine, self->unit / fine_units, x, y,
                                       self->upwards);
}
