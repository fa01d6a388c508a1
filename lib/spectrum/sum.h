/* The running sum C of a learner's trials, in any of the three spaces.
 *
 * The entries are the state. The spectrum is a cache, which sum_diagonalise builds and sum_add
 * carries along. A "number" is one double, or two in the complex space. A matrix is n x n numbers,
 * row-major and exactly symmetric (Hermitian); in the classical space it is the n diagonal ones. */
#ifndef SPECTRUM_SUM_H
#define SPECTRUM_SUM_H

#include "lib/matlunch.h"

enum term_kind {
    TERM_DYAD,   /* X = xx* for the n numbers in `values`; not in the classical space */
    TERM_MATRIX, /* X is the matrix in `values` */
    TERM_BASIS,  /* X = ee* for basis vector `index` */
};

/* scale * X, finite. The scale may be negative or zero. */
struct term {
    enum term_kind kind;
    double scale;
    const double *values;
    size_t index;
};

struct sum;

/* The zero sum, or NULL without memory. The spectrum's memory is taken by sum_diagonalise. */
struct sum *sum_new(enum matlunch_space space, size_t n);
void sum_free(struct sum *sum);
size_t sum_memory_bound(enum matlunch_space space, size_t n);
size_t sum_entries_memory(enum matlunch_space space, size_t n); /* without the spectrum */

/* ---- Entries. Nothing here fails or decomposes. ---- */

/* C <- keep C + term, with 0 <= keep <= 1. Leaves the spectrum stale. */
void sum_accumulate(struct sum *sum, double keep, const struct term *term);

/* Writes C as a matrix. */
void sum_entries(struct sum *sum, double *matrix);

/* The stored form: sum_packed_length doubles, the lower triangle by rows. The bytes need no
 * alignment. Unpacking returns false if one of them is not finite. */
size_t sum_packed_length(enum matlunch_space space, size_t n);
void sum_pack(struct sum *sum, void *packed);
bool sum_unpack(struct sum *sum, const void *packed);

/* The stored form in place. Valid until the sum changes. */
const double *sum_triangle(struct sum *sum);

/* ---- Spectrum. The rest need a successful sum_diagonalise since the spectrum was last stale. ----
 */

/* Free when the spectrum is current. */
enum matlunch_status sum_diagonalise(struct sum *sum);
bool sum_is_diagonalised(const struct sum *sum);

/* Takes the memory now, so that sum_diagonalise cannot fail for want of it. False without. */
bool sum_reserve_spectrum(struct sum *sum);

/* Gives the spectrum's memory back and leaves it stale. Allowed at any time. */
void sum_drop_spectrum(struct sum *sum);

/* Ascending; in the classical space, in index order. Valid until the sum changes. */
const double *sum_eigenvalues(const struct sum *sum);

/* For a semidefinite sum. If it is real and graded (graded.h), decomposes it afresh so that each
 * eigenvalue is accurate to its own size, and returns true. That holds until the sum changes. */
bool sum_sharpen(struct sum *sum);

/* along[i] = u_i* X u_i for each eigenvector u_i. The term's scale is not applied. Weighing a
 * matrix may decompose afresh, as sum_compose may. */
void sum_weigh(struct sum *sum, const struct term *term, double *along);

/* C <- keep C + term, and the spectrum follows. On failure C is unchanged and the spectrum stale.
 * A dyad equal to the one last weighed is not projected again. */
enum matlunch_status sum_add(struct sum *sum, double keep, const struct term *term);

/* coordinates = U* vector, and back: vector = U coordinates. Each array has `count` rows of n
 * numbers, and the two must not overlap. */
void sum_to_eigenbasis(struct sum *sum, size_t count, const double *vectors, double *coordinates);
void sum_from_eigenbasis(struct sum *sum, size_t count, const double *coordinates, double *vectors);

/* matrix = sum of weights[i] u_i u_i*, for weights >= 0. This may decompose afresh, so later calls
 * may see the eigenvalues moved by round-off, eigenvectors with other signs, and another basis of a
 * repeated eigenvalue's space. Should LAPACK fail there, the result is NaN. */
void sum_compose(struct sum *sum, const double *weights, double *matrix);

#endif
