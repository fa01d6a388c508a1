/* One rank-one update of a diagonal matrix, with its eigenvectors kept as O(n) numbers.
 *
 * A coordinate lives in a fixed slot. An update first rotates pairs of slots whose eigenvalues are
 * tied, so that only one of them meets the update. It then mixes the slots that are left by the
 * eigenvectors of a secular problem. All other slots, the deflated ones, pass through untouched. */
#ifndef EIGENBASIS_RANK_ONE_UPDATE_H
#define EIGENBASIS_RANK_ONE_UPDATE_H

#include "lib/numerics/eigenbasis/secular_problem.h"

struct rotation {
    uint32_t cleared, kept; /* slots */
    double cosine, sine;
};

struct rank_one {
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
    bool is_graded; /* each eigenvalue is to stay accurate to its own size */
};

/* Whether adding scale zz' can do that: the update is positive, it meets only positive eigenvalues,
 * and their gaps are not so small that the kernels' products underflow. */
bool rank_one_suits_graded(struct diagonal diagonal, double scale, const double *z);

/* The size of a workspace's `scratch`, for updates among n slots. */
size_t rank_one_scratch_bytes(size_t n);

/* Adds scale zz' to the diagonal, and fills the update, whose arrays have room for diagonal.count
 * entries. z is by slot, and is overwritten. False if the result is not finite. */
bool rank_one_make(struct rank_one *update, const struct workspace *work, struct diagonal diagonal,
                   double scale, double *z);

/* Takes up to MOST_VECTORS rows of n coordinates from the old eigenbasis to the new, or back. */
void rank_one_forward(const struct rank_one *update, const struct workspace *work, size_t count,
                      size_t n, double *rows);
void rank_one_backward(const struct rank_one *update, const struct workspace *work, size_t count,
                       size_t n, double *rows);

/* Merges two ascending runs of slots. */
void merge_slots(const double *values, const uint32_t *a, size_t a_count, const uint32_t *b,
                 size_t b_count, uint32_t *merged);

#endif
