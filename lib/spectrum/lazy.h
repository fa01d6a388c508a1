/* The eigenbasis of a real sum, which follows dyads without a decomposition each.
 *
 * It is a base, from the last refresh, followed by a chain with a link for each dyad since. The
 * base lives in a `struct dense`, either as eigenvectors or as the reflectors of a tridiagonal
 * form. That struct's eigenvalues are always current. docs/eigenbasis.md gives the method. */
#ifndef SPECTRUM_LAZY_H
#define SPECTRUM_LAZY_H

#include "lib/spectrum/dense.h"
#include "lib/spectrum/kernels.h"

struct lazy;

/* `base` must outlive it. NULL without memory. */
struct lazy *lazy_new(struct dense *base, const struct kernels *kernels);
void lazy_free(struct lazy *lazy);
size_t lazy_memory(size_t n);

/* Starts again from the eigensystem that the base holds. */
void lazy_restart(struct lazy *lazy);

/* Starts again from the matrix in the base's `vectors`. `in_full` insists on eigenvectors there,
 * in place of reflectors. False if the spectrum is not finite. */
bool lazy_refresh(struct lazy *lazy, bool in_full);

/* Follows a dyad, a basis term or a zero term. False when it takes a refresh to go on. */
bool lazy_add(struct lazy *lazy, double keep, const struct term *term);

/* Makes the base the whole eigenbasis. False, with no change, if decomposing is the better way. */
bool lazy_settle(struct lazy *lazy);

/* As their namesakes in sum.h, but the term is not a matrix. */
void lazy_weigh(struct lazy *lazy, const struct term *term, double *along);
void lazy_to_eigenbasis(struct lazy *lazy, size_t count, const double *vectors,
                        double *coordinates);
void lazy_from_eigenbasis(struct lazy *lazy, size_t count, const double *coordinates,
                          double *vectors);

#endif
