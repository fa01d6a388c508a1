/* The entries of a running sum, kept to full precision however many terms it has.
 *
 * Each entry carries the part that its last addition rounded away (Kahan). Dyads wait in a batch
 * and then enter by matrix products, so that many of them share one pass over the triangle. Basis
 * terms wait on a diagonal, so that each costs O(n), amortised. */
#ifndef SUM_ENTRIES_H
#define SUM_ENTRIES_H

#include "lib/sum/term.h"

/* A product of `keep` factors. Its complement is tracked too, since 1 - kept would lose digits. */
struct fading {
    double kept, lost;
};

struct entries {
    enum matlunch_space space;
    size_t n;
    bool is_zero;
    double *high, *low; /* the packed triangle, and what it has rounded away */

    size_t waiting;       /* dyads in the batch */
    double *dyads;        /* their vectors */
    double *scales;       /* and their scales, faded to the present */
    size_t basis_terms;   /* that are waiting */
    double *diagonal;     /* their sum, faded to the present */
    struct fading fading; /* not yet applied to the triangle */
    unsigned passes;      /* by entries_multiply */
    double *scratch;
};

bool entries_init(struct entries *entries, enum matlunch_space space, size_t n);
void entries_release(struct entries *entries);
size_t entries_memory(enum matlunch_space space, size_t n);

void entries_add(struct entries *entries, double keep, const struct term *term);

/* The packed triangle, with every term in it. */
const double *entries_packed(struct entries *entries);
bool entries_unpack(struct entries *entries, const void *packed);

/* The diagonal of a matrix, without flushing the batch. Valid until the next call here. */
const double *entries_diagonal(struct entries *entries);

/* y = Cx for each of up to n rows of n numbers, without flushing the dyads in the batch. */
void entries_multiply(struct entries *entries, size_t count, const double *x, double *y);

/* Writes the whole matrix. */
void entries_expand(struct entries *entries, double *matrix);

#endif
