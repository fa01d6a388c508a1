/* The back end that has LAPACK decompose the sum after every term, real or complex. */
#ifndef SUM_DENSE_H
#define SUM_DENSE_H

#include "lib/sum/backend.h"

struct dense {
    struct spectrum spectrum;
    size_t n, width;
    double *vectors; /* n x n numbers: row i is u_i */
    double *work;    /* hermitian_work_length doubles; free between calls */
};

/* For a back end that begins with a `struct dense`, and is `size` bytes long in all. Release it
 * with free. NULL without memory. */
struct spectrum *dense_new(struct entries *entries, size_t size);

#endif
