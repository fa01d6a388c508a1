/* What a running sum and its back ends are given: terms, and a rule's cutoff. */
#ifndef SUM_TERM_H
#define SUM_TERM_H

#include "lib/matlunch.h"

enum term_kind {
    TERM_DYAD,   /* X = xx* for the n numbers in `values`; not in the classical space */
    TERM_MATRIX, /* X is the matrix in `values` */
    TERM_BASIS,  /* X = ee* for basis vector `index` */
    TERM_ROWS,   /* X = sum of weights[b] x_b x_b* over the rows in `values`; not classical */
};

/* scale * X, finite. The scale may be negative or zero. */
struct term {
    enum term_kind kind;
    double scale;
    const double *values;
    size_t index;
    size_t rows;
    const double *weights; /* one for each row, and not negative; NULL if all are 1 */
};

/* The dyads in a dyad or a block of rows, and the factor of each. */
static inline size_t term_rows(const struct term *term)
{
    return term->kind == TERM_ROWS ? term->rows : 1;
}

static inline double term_row_scale(const struct term *term, size_t row)
{
    return term->kind == TERM_ROWS && term->weights ? term->scale * term->weights[row]
                                                    : term->scale;
}

/* The doubles in the first n rows of a lower triangle, packed by rows. */
static inline size_t sum_packed_length(enum matlunch_space space, size_t n)
{
    return space == MATLUNCH_CLASSICAL ? n
                                       : (space == MATLUNCH_COMPLEX ? 2 : 1) * (n * (n + 1) / 2);
}

/* How a rule says that it needs only the leading eigenpairs, and the trace. */
struct cutoff {
    size_t rank; /* it always needs this many */
    double rate;

    /* From the first `count` eigenvalues, descending, and more than `rank` of them: a level under
     * which the rule cannot tell eigenvalues from their mean. */
    double (*level)(const struct cutoff *cutoff, const double *values, size_t count);
};

#endif
