/* Logarithms of a real sum of unit dyads S, without its eigenvectors. docs/resolvents.md has the
 * method. This is a cache: it is built from S's entries, and follows a limited number of dyads. */
#ifndef RESOLVENT_RESOLVENT_H
#define RESOLVENT_RESOLVENT_H

#include <stdbool.h>
#include <stddef.h>

struct resolvent;

/* For logarithms of S + prior I, with prior > 0. NULL without memory. It starts stale. */
struct resolvent *resolvent_new(size_t n, double prior);
void resolvent_free(struct resolvent *self);
size_t resolvent_memory(size_t n);

/* Whether resolvent_refresh must come before the next resolvent_weigh. */
bool resolvent_is_stale(const struct resolvent *self);

/* Starts again from S's lower triangle, packed by rows. O(n^3). If LAPACK fails, returns false and
 * leaves the cache stale. */
bool resolvent_refresh(struct resolvent *self, const double *triangle);

struct weighing {
    double log_along; /* x' ln(S + prior I) x */
    double entropy;   /* the sum of s ln(N/s) over the eigenvalues of S + xx', whose trace is N */
};

/* For a unit vector x. S stays as it is. */
struct weighing resolvent_weigh(struct resolvent *self, const double *x);

/* S <- S + xx', for the x last weighed. */
void resolvent_add(struct resolvent *self);

#endif
