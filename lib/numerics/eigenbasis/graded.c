/* C = GG* by Cholesky's method, which is indifferent to scaling. C's eigenvectors are then G's left
 * singular vectors. Taking the largest pivot first puts G's rows and columns in falling order of
 * size, and in that order the singular value decomposition keeps the small apart from the large. */
#include "lib/numerics/eigenbasis/graded.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "lib/numerics/kernels/numbers.h"

/* GG* may miss entry (i, j) by this share of sqrt(C_ii C_jj), so that single-precision data passes.
 * An entry under `least_square` may have underflowed. */
static const double indefinite_share = 1e-6, least_square = 1e-300;

struct cholesky {
    size_t width, n, rank;
    const double *triangle;
    uint32_t *order; /* row i of G is for coordinate order[i] */
    double *columns; /* of G, each n numbers */
    double *left;    /* by row of G: the diagonal that the columns so far leave unexplained */
};

bool graded_applies(size_t n, const double *diagonal)
{
    double smallest = INFINITY, largest = 0;
    for (size_t i = 0; i < n; i++) {
        smallest = diagonal[i] > 0 && diagonal[i] < smallest ? diagonal[i] : smallest;
        largest = diagonal[i] > largest ? diagonal[i] : largest;
    }
    return smallest < GRADED_SHARE * largest;
}

/* Writes C's entry for rows i and j of G. */
static void read_entry(const struct cholesky *self, size_t i, size_t j, double *number)
{
    size_t row = self->order[i], column = self->order[j], width = self->width;
    size_t at = row < column ? column * (column + 1) / 2 + row : row * (row + 1) / 2 + column;
    memcpy(number, self->triangle + at * width, width * sizeof *number);
    numbers_conjugate(width, row < column, number);
}

static double diagonal_entry(const struct cholesky *self, size_t i)
{
    double number[2];
    read_entry(self, i, i, number);
    return fmax(number[0], 0);
}

static double modulus(size_t width, const double *number)
{
    return width == 2 ? hypot(number[0], number[1]) : fabs(number[0]);
}

static void swap_rows(struct cholesky *self, size_t i, size_t j)
{
    uint32_t coordinate = self->order[i];
    self->order[i] = self->order[j];
    self->order[j] = coordinate;
    cblas_dswap(1, self->left + i, 1, self->left + j, 1);
    for (size_t part = 0, width = self->width, step = self->n * width; part < width; part++)
        cblas_dswap(self->rank, self->columns + i * width + part, step,
                    self->columns + j * width + part, step);
}

/* Unlike in dpstrf, a row is done when it has only round-off of its own entry left, not of the
 * largest. No row may explain more than it has left, which bounds G if C is slightly indefinite. */
static void add_column(struct cholesky *self, double *scratch)
{
    size_t n = self->n, width = self->width, pivot = self->rank++;
    double *column = self->columns + pivot * n * width, root = sqrt(self->left[pivot]);
    for (size_t j = 0; j < pivot; j++)
        memcpy(scratch + j * width, self->columns + (j * n + pivot) * width,
               width * sizeof(double));
    numbers_conjugate(width, pivot, scratch);
    memset(column, 0, n * width * sizeof *column);
    if (pivot)
        numbers_multiply(width, 1, n - pivot, pivot, (struct factor){scratch, pivot, CblasNoTrans},
                         (struct factor){self->columns + pivot * width, n, CblasNoTrans},
                         column + pivot * width);
    for (size_t i = pivot; i < n; i++) {
        double entry[2], *number = column + i * width;
        read_entry(self, i, pivot, entry);
        for (size_t part = 0; part < width; part++)
            number[part] = entry[part] - number[part];
        double size = modulus(width, number), allowed = fmin(size / root, sqrt(self->left[i]));
        for (size_t part = 0; size > 0 && part < width; part++)
            number[part] = number[part] / size * allowed;
        self->left[i] -= allowed * allowed;
        if (self->left[i] <= 4 * (double)n * DBL_EPSILON * diagonal_entry(self, i))
            self->left[i] = 0;
    }
}

static void factorise(struct cholesky *self, double *scratch)
{
    for (size_t i = 0; i < self->n; i++) {
        self->order[i] = i;
        self->left[i] = diagonal_entry(self, i);
    }
    while (self->rank < self->n) {
        size_t rank = self->rank;
        swap_rows(self, rank, rank + cblas_idamax(self->n - rank, self->left + rank, 1));
        if (self->left[rank] == 0)
            return;
        add_column(self, scratch);
    }
}

/* Whether GG* is C. Overwrites `left`. */
static bool is_faithful(struct cholesky *self, double *square)
{
    size_t n = self->n, width = self->width;
    double *slack = self->left;
    numbers_multiply(width, n, n, self->rank, (struct factor){self->columns, n, CblasConjTrans},
                     (struct factor){self->columns, n, CblasNoTrans}, square);
    for (size_t i = 0; i < n; i++) {
        slack[i] = sqrt(indefinite_share * diagonal_entry(self, i) + least_square);
        for (size_t j = 0; j <= i; j++) {
            double miss[2];
            read_entry(self, j, i, miss);
            for (size_t part = 0; part < width; part++)
                miss[part] -= square[(i * n + j) * width + part];
            if (!(modulus(width, miss) <= slack[i] * slack[j]))
                return false;
        }
    }
    return true;
}

static bool decompose_factor(struct cholesky *self, double *values, double *vectors, double *work)
{
    size_t n = self->n;
    if (self->width == 1)
        return !LAPACKE_dgesvd_work(LAPACK_COL_MAJOR, 'A', 'N', n, self->rank, self->columns, n,
                                    values, vectors, n, NULL, 1, work, n * n + 5 * n);
    return !LAPACKE_zgesvd_work(LAPACK_COL_MAJOR, 'A', 'N', n, self->rank,
                                (lapack_complex_double *)self->columns, n, values,
                                (lapack_complex_double *)vectors, n, NULL, 1,
                                (lapack_complex_double *)(work + 5 * n), n * n + 2 * n, work);
}

bool graded_decompose(size_t width, size_t n, const double *triangle, double *values,
                      double *vectors, double *scratch)
{
    size_t length = n * width;
    struct cholesky self = {width, n, 0, triangle, (uint32_t *)scratch, scratch + n, values};
    double *work = self.columns + n * length;
    factorise(&self, work);
    if (!self.rank || !is_faithful(&self, work) || !decompose_factor(&self, values, vectors, work))
        return false;
    memcpy(work, vectors, n * length * sizeof *work);
    memcpy(self.columns, values, self.rank * sizeof *values);
    for (size_t j = 0; j < n; j++) {
        values[n - 1 - j] = j < self.rank ? self.columns[j] * self.columns[j] : 0;
        for (size_t i = 0; i < n; i++)
            memcpy(vectors + (n - 1 - j) * length + self.order[i] * width,
                   work + j * length + i * width, width * sizeof *work);
    }
    return true;
}
