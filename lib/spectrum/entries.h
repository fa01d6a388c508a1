/* The entries of a running sum, kept to full precision however many terms it has.
 *
 * Each entry carries the part that its last addition rounded away (Kahan). Dyads wait in a batch
 * and then enter by matrix products, so that many of them share one pass over the triangle. */
#ifndef SPECTRUM_ENTRIES_H
#define SPECTRUM_ENTRIES_H

#include "lib/spectrum/sum.h"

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
    double *dyads;        /* their vectors, conjugated */
    double *scales;       /* and their scales, faded to the present */
    struct fading fading; /* owed by the triangle since the batch began */
    double *scratch;
};

bool entries_init(struct entries *entries, enum matlunch_space space, size_t n);
void entries_release(struct entries *entries);
size_t entries_memory(enum matlunch_space space, size_t n);

void entries_add(struct entries *entries, double keep, const struct term *term);

/* The packed triangle, with every term in it. */
const double *entries_packed(struct entries *entries);
bool entries_unpack(struct entries *entries, const void *packed);

/* Writes the whole matrix. */
void entries_expand(struct entries *entries, double *matrix);

/* Writes the matrix that entries_add would leave, without adding. Not in the classical space. */
void entries_preview(struct entries *entries, double keep, const struct term *term, double *matrix);

#endif
