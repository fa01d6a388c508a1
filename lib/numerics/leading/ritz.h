/* Approximations to the leading eigenpairs of a symmetric or Hermitian matrix C that changes:
 * orthonormal rows V, their images Y under C, and the Ritz values: those of C projected on V. */
#ifndef LEADING_RITZ_H
#define LEADING_RITZ_H

#include <stdbool.h>
#include <stddef.h>

/* multiply(matrix, count, x, y) writes the products with `count` rows of n. */
struct block_map {
    void (*multiply)(void *matrix, size_t count, const double *x, double *y);
    void *matrix;
};

enum {
    RITZ_GROWTH =
        64 /* rows of V beyond those kept, past which a rotation is cheaper than going on */
};

struct ritz {
    size_t width, length;     /* the doubles in a number, and in a row of n numbers */
    size_t n, size;           /* the rows of V */
    size_t most_kept;         /* by ritz_rotate */
    double *vectors, *images; /* V and Y */
    double *values;           /* descending, after ritz_project */
    double *rows;             /* scratch for most_kept rows of n */
    double *projection;       /* of -C: the first `projected` rows of its lower triangle, packed */
    size_t projected;         /* whoever changes V or Y sets it to 0 */
    bool is_rotated;          /* since the last projection */
    double *square, *work;
    struct block_map map;
    double cost; /* a running estimate of the nanoseconds spent, were the numbers real */
};

bool ritz_init(struct ritz *ritz, size_t width, size_t n, size_t most_kept, struct block_map map);
void ritz_release(struct ritz *ritz);
size_t ritz_memory(size_t width, size_t n, size_t most_kept);

/* Makes V orthonormal again and multiplies it by C, which removes all that round-off has added. */
void ritz_renew(struct ritz *ritz);

/* Finds the Ritz values. False if LAPACK fails. */
bool ritz_project(struct ritz *ritz);

/* After ritz_project, makes V the Ritz vectors of the first `kept` values. */
void ritz_rotate(struct ritz *ritz, size_t kept);

/* After ritz_project or ritz_rotate, writes the residuals Cv - value v of the pairs from `first` up
 * to `end` to `rows`. Returns the greatest length among them. */
double ritz_residuals(struct ritz *ritz, size_t first, size_t end);

/* Whether ritz_extend has room for `count` residuals. ritz_rotate makes room. */
bool ritz_has_room(const struct ritz *ritz, size_t count);

/* Extends V by block Lanczos steps from the `count` residuals in `rows`. Each independent direction
 * among them takes the steps that are likely to shrink it to `goal`, as far as there is room. */
void ritz_extend(struct ritz *ritz, size_t count, double goal);

#endif
