/* One rank-one update of a diagonal matrix, with its eigenvectors kept as O(n) numbers.
 *
 * A coordinate lives in a fixed slot. A link first rotates pairs of slots whose eigenvalues are
 * tied, so that only one of them meets the update. It then mixes the slots that are left by the
 * eigenvectors of a secular problem. All other slots, the deflated ones, pass through untouched. */
#ifndef SPECTRUM_LINK_H
#define SPECTRUM_LINK_H

#include "lib/spectrum/secular.h"

struct rotation {
    uint32_t cleared, kept; /* slots */
    double cosine, sine;
};

struct link {
    size_t rotation_count;
    struct rotation *rotations;
    uint32_t *slots; /* of each pole, and afterwards of the root above it */
    struct secular secular;
};

/* Eigenvalues by slot, and a run of slots in ascending order of them. */
struct diagonal {
    double *values;
    uint32_t *order;
    size_t count;
};

/* The size of a bench's `scratch`, for links among n slots. */
size_t link_scratch_bytes(size_t n);

/* Adds scale zz' to the diagonal, and fills the link, whose arrays have room for diagonal.count
 * entries. z is by slot, and is overwritten. False if the result is not finite. */
bool link_make(struct link *link, const struct bench *bench, struct diagonal diagonal, double scale,
               double *z);

/* Takes up to MOST_VECTORS rows of n coordinates from the old eigenbasis to the new, or back. */
void link_forward(const struct link *link, const struct bench *bench, size_t count, size_t n,
                  double *rows);
void link_backward(const struct link *link, const struct bench *bench, size_t count, size_t n,
                   double *rows);

/* Merges two ascending runs of slots. */
void merge_slots(const double *values, const uint32_t *a, size_t a_count, const uint32_t *b,
                 size_t b_count, uint32_t *merged);

#endif
