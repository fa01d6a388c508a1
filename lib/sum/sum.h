/* The running sum C of a learner's trials, in any of the three spaces.
 *
 * The entries are the state. The spectrum is a cache, which sum_diagonalise builds and sum_add
 * carries along. A "number" is one double, or two in the complex space. A matrix is n x n numbers,
 * row-major and exactly symmetric (Hermitian); in the classical space it is the n diagonal ones. */
#ifndef SUM_SUM_H
#define SUM_SUM_H

#include "lib/sum/term.h"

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
void sum_pack(struct sum *sum, void *packed);
bool sum_unpack(struct sum *sum, const void *packed);

/* Whether its diagonal entries differ hugely in size (lib/numerics/eigenbasis/graded.h). */
bool sum_is_graded(struct sum *sum);

/* The stored form in place. Valid until the sum changes. */
const double *sum_triangle(struct sum *sum);

/* ---- Spectrum. The rest need a current spectrum, from sum_diagonalise. ---- */

/* Costs nothing when the spectrum is current. */
enum matlunch_status sum_diagonalise(struct sum *sum);
bool sum_is_diagonalised(const struct sum *sum);

/* Lets the sum keep only the eigenpairs above the cutoff, whenever that is faster. It then shows
 * the other eigenvalues as their mean, shares a term's weight equally among them, and gives them no
 * coordinates. The first call must come before the spectrum is reserved, and the rank stays the
 * same. A current spectrum meets the new cutoff at once, and sum_eigenvalues may move. */
void sum_set_cutoff(struct sum *sum, struct cutoff cutoff);
size_t sum_cutoff_memory(enum matlunch_space space, size_t n, size_t rank); /* that this adds */

/* Whether every eigenpair is there now. */
bool sum_is_whole(const struct sum *sum);

/* Takes the memory now, so that sum_diagonalise cannot fail for want of it. False without. */
bool sum_reserve_spectrum(struct sum *sum);

/* Gives the spectrum's memory back and leaves it stale. Allowed at any time. */
void sum_drop_spectrum(struct sum *sum);

/* Ascending; in the classical space, in index order. Valid until the sum changes. */
const double *sum_eigenvalues(const struct sum *sum);

/* Makes the eigenvalues from `index` up accurate to their own size, as far as the entries fix them.
 * If they are too small for that and the sum is graded and semidefinite, this decomposes it afresh.
 */
void sum_sharpen(struct sum *sum, size_t index);

/* Whether every eigenvalue is accurate to its own size, and not only to the largest's. */
bool sum_is_sharp(const struct sum *sum);

/* along[i] = u_i* X u_i for each eigenvector u_i. The term is not a block, and its scale is not
 * applied. Weighing a matrix may decompose afresh, as sum_compose may. */
void sum_weigh(struct sum *sum, const struct term *term, double *along);

/* totals[b] = the sum of costs[i] |u_i* x_b|^2, for each of the rows x_b of n numbers. Not in the
 * classical space. This may decompose afresh too. */
void sum_weigh_rows(struct sum *sum, size_t rows, const double *values, const double *costs,
                    double *totals);

/* C <- keep C + term, and the spectrum follows. If the result could overflow, it returns
 * MATLUNCH_NUMERICAL and changes nothing. A dyad equal to the one last weighed is not projected
 * again. */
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
