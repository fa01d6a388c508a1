/* Matrices of real or complex numbers behind one interface. `width` is the doubles in a number,
 * 1 or 2. Matrices are row-major, and strides count numbers. */
#ifndef KERNELS_NUMBERS_H
#define KERNELS_NUMBERS_H

#include <cblas.h>

#include "lib/matlunch.h"

static inline size_t numbers_width(enum matlunch_space space)
{
    return space == MATLUNCH_COMPLEX ? 2 : 1;
}

static inline size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

struct factor {
    const double *values;
    size_t stride;
    enum CBLAS_TRANSPOSE form;
};

/* product = a b, which is rows x columns with no gaps between its rows. */
void numbers_multiply(size_t width, size_t rows, size_t columns, size_t inner, struct factor a,
                      struct factor b, double *product);

/* The same, but product = keep product + a b. */
void numbers_accumulate(size_t width, size_t rows, size_t columns, size_t inner, struct factor a,
                        struct factor b, double keep, double *product);

/* row -= (unit* row) unit, on `count` numbers. */
void numbers_remove_part(size_t width, size_t count, const double *unit, double *row);

/* The sum of weights[i] |numbers[i]|^2. */
double numbers_weighted_squares(size_t width, size_t count, const double *weights,
                                const double *numbers);

void numbers_conjugate(size_t width, size_t count, double *numbers);

/* Makes an n x n matrix exactly Hermitian, from its lower triangle. */
void numbers_mirror(size_t width, size_t n, double *matrix);

bool numbers_are_finite(size_t doubles, const double *values);

#endif
