/* The eigensystem of a diagonal or tridiagonal matrix and the dyads added to it, as a list of
 * updates that are never multiplied together. */
#ifndef EIGENBASIS_CHAIN_H
#define EIGENBASIS_CHAIN_H

#include "lib/numerics/eigenbasis/rank_one_update.h"

struct chain {
    size_t n;
    struct workspace work;
    double *values;  /* the eigenvalues, by slot */
    uint32_t *order; /* the slots, by ascending eigenvalue */
    bool is_graded;  /* as in struct diagonal. The caller sets it, and an update may clear it. */

    size_t length;
    struct rank_one *updates;
    size_t used; /* entries taken from each pool */
    double *number_pool;
    struct rotation *rotation_pool;
    uint32_t *slot_pool;
};

/* What a chain must have room for. */
struct chain_plan {
    size_t n;
    size_t dyads;
    bool tridiagonal;
};

bool chain_init(struct chain *chain, struct chain_plan plan, const struct kernels *kernels);
void chain_release(struct chain *chain);
size_t chain_memory(struct chain_plan plan);

/* Starts again from a diagonal matrix with ascending entries. */
void chain_start(struct chain *chain, const double *diagonal);

/* Starts again from a tridiagonal matrix. `z` is scratch for n doubles. False if not finite. */
bool chain_start_tridiagonal(struct chain *chain, const double *diagonal, const double *beside,
                             double *z);

/* Adds scale zz', where z has been taken forward. Overwrites z. False if not finite. */
bool chain_add(struct chain *chain, double scale, double *z);

/* Takes up to MOST_VECTORS rows of n from the first basis to the slots of the last, or back. */
void chain_forward(const struct chain *chain, size_t count, double *rows);
void chain_backward(const struct chain *chain, size_t count, double *rows);

#endif
