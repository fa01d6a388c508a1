/* A proof that a matrix C has no large eigenvalue outside some Ritz vectors.
 * Residuals cannot show that: a direction that is orthogonal to V leaves none.
 * docs/leading-pairs.md has the method.
 *
 * The clipped matrix N = C - V'(values - least value)V equals C on the complement of V, so an upper
 * bound on N's eigenvalues is one there too. The certificate remembers one N and its bound. */
#ifndef LEADING_CERTIFICATE_H
#define LEADING_CERTIFICATE_H

#include "lib/numerics/leading/ritz.h"

/* The memory is lent by the caller. */
struct certificate {
    double *reference; /* the N that was last bounded, packed by rows */
    double bound;      /* on its eigenvalues */
    double *scratch;   /* n x n numbers */
};

/* Both take C's lower triangle, packed by rows, and pairs that have just been rotated. */

/* For pairs that are C's leading ones exactly. */
void certificate_start(struct certificate *certificate, struct ritz *ritz, const double *triangle);

/* An upper bound on C over the complement of the first `count` Ritz vectors, if one of at most
 * `limit` can be proved, and otherwise infinity, after which the certificate must start again. */
double certificate_bound(struct certificate *certificate, struct ritz *ritz, const double *triangle,
                         size_t count, double limit);

#endif
