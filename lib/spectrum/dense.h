/* An eigensystem written out in full by LAPACK, real or complex. */
#ifndef SPECTRUM_DENSE_H
#define SPECTRUM_DENSE_H

#include "lib/spectrum/sum.h"

struct dense {
    size_t n, width;
    double *values;  /* ascending */
    double *vectors; /* n x n numbers: row i is u_i */
    double *work;    /* at least 2 n^2 numbers, and 6n more if real; free between calls */
};

bool dense_init(struct dense *dense, enum matlunch_space space, size_t n);
void dense_release(struct dense *dense);
size_t dense_memory(enum matlunch_space space, size_t n);

/* The eigensystem of the zero matrix. */
void dense_clear(struct dense *dense);

/* Replaces the matrix in `vectors` with its eigensystem. False if that is not finite. */
bool dense_decompose(struct dense *dense);

/* As their namesakes in sum.h. */
void dense_weigh(struct dense *dense, const struct term *term, double *along);
void dense_to_eigenbasis(const struct dense *dense, size_t count, const double *vectors,
                         double *coordinates);
void dense_from_eigenbasis(const struct dense *dense, size_t count, const double *coordinates,
                           double *vectors);
void dense_compose(struct dense *dense, const double *weights, double *matrix);

#endif
