/* A copy of a real symmetric matrix that is quick to multiply by.
 *
 * A product is bound by memory, so entries off the diagonal are held as 32-bit multiples of a
 * common unit. Where that is too coarse, a second set of multiples holds what the first left over.
 * The arithmetic is in doubles. */
#ifndef KRYLOV_COMPACT_H
#define KRYLOV_COMPACT_H

#include <stddef.h>

struct compact;

/* NULL without memory. */
struct compact *compact_new(size_t n);
void compact_free(struct compact *self);
size_t compact_memory(size_t n);

/* Copies the finite matrix whose lower triangle is packed by rows. Its eigenvalues move by a
 * fraction of `tolerance`, or by round-off if that is more. The copy is divided by a power of two
 * near its largest entry, so that squares stay in range, and that power is returned. */
double compact_load(struct compact *self, const double *triangle, double tolerance);

/* y <- y + copy x. Both are padded with zeros to padded(n). */
void compact_multiply(struct compact *self, const double *x, double *y);

#endif
