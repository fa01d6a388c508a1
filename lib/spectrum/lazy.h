/* The eigenbasis of a real sum, which follows dyads without a decomposition each.
 *
 * It is a base, from the last refresh, followed by a chain with a link for each dyad since. The
 * base lives in a `struct dense`, either as eigenvectors or as the reflectors of a tridiagonal
 * form. That struct's eigenvalues are always current. docs/eigenbasis.md gives the method. */
#ifndef SPECTRUM_LAZY_H
#define SPECTRUM_LAZY_H

#include "lib/kernels/kernels.h"
#include "lib/spectrum/dense.h"
#include "lib/spectrum/entries.h"

struct lazy;

/* `entries` and `base` must outlive it. NULL without memory. */
struct lazy *lazy_new(struct entries *entries, struct dense *base, const struct kernels *kernels);
void lazy_free(struct lazy *lazy);
size_t lazy_memory(size_t n);

/* Starts again from the eigensystem that the base holds. */
void lazy_restart(struct lazy *lazy);

/* Starts again from the entries. False if their spectrum is not finite. */
bool lazy_refresh(struct lazy *lazy);

/* Follows a dyad, a basis term or a zero term, before the entries take it. After a failure the
 * eigenbasis must start again. */
bool lazy_add(struct lazy *lazy, double keep, const struct term *term);

/* Makes the base's eigenvectors the whole eigenbasis. Fails as lazy_refresh does. */
bool lazy_write_out(struct lazy *lazy);

/* As their namesakes in sum.h, but the term is not a matrix. */
void lazy_weigh(struct lazy *lazy, const struct term *term, double *along);
void lazy_to_eigenbasis(struct lazy *lazy, size_t count, const double *vectors,
                        double *coordinates);
void lazy_from_eigenbasis(struct lazy *lazy, size_t count, const double *coordinates,
                          double *vectors);

#endif
