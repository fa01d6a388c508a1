#include "lib/numerics/leading/certificate.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "lib/numerics/kernels/hermitian.h"
#include "lib/numerics/kernels/numbers.h"

enum {
    BAND = 32,
    BISECTIONS = 8
};

/* Fitted nanoseconds: to clip, for each entry of C and for each vector more, and to factorise, over
 * n^3. */
static const double clip_cost = 1, vector_cost = 0.03, factor_cost = 0.012;

/* Halves of the Frobenius inner products of N and the reference. */
struct products {
    double own, shared, other;
};

/* For a row of N, which is `entries` less `removed`. Its diagonal entry is at index i. */
static void add_products(struct products *products, size_t i, const double *entries,
                         const double *removed, const double *reference)
{
    double last = entries[i] - removed[i];
    double own = last * last / 2, shared = last * reference[i] / 2;
    double other = reference[i] * reference[i] / 2;
#pragma omp simd reduction(+ : own, shared, other)
    for (size_t j = 0; j < i; j++) {
        double entry = entries[j] - removed[j];
        own += entry * entry;
        shared += entry * reference[j];
        other += reference[j] * reference[j];
    }
    *products =
        (struct products){products->own + own, products->shared + shared, products->other + other};
}

/* Forms N by bands of rows, and adds to the products. Without them, it makes N the reference. */
static void clip(struct certificate *certificate, struct ritz *ritz, const double *triangle,
                 struct products *products)
{
    size_t n = ritz->n, width = ritz->width, size = ritz->size;
    memcpy(ritz->rows, ritz->vectors, size * ritz->length * sizeof(double));
    for (size_t i = 0; i < size; i++)
        cblas_dscal(ritz->length, ritz->values[i] - ritz->values[size - 1],
                    ritz->rows + i * ritz->length, 1);
    for (size_t first = 0; first < n; first += BAND) {
        size_t end = least(first + BAND, n);
        double *removed = certificate->scratch;
        numbers_multiply(width, end - first, end, size,
                         (struct factor){ritz->rows + first * width, n, CblasConjTrans},
                         (struct factor){ritz->vectors, n, CblasNoTrans}, removed);
        numbers_conjugate(width, (end - first) * end, removed);
        for (size_t i = first; i < end; i++, removed += end * width) {
            size_t start = i * (i + 1) / 2 * width;
            double *reference = certificate->reference + start;
            if (products)
                add_products(products, i * width, triangle + start, removed, reference);
            else
                for (size_t j = 0; j < (i + 1) * width; j++)
                    reference[j] = triangle[start + j] - removed[j];
        }
    }
    ritz->cost += (clip_cost + vector_cost * (double)size) * (double)(n * n);
}

/* An upper bound on N's eigenvalues, which holds for any c >= 0: c times the reference's bound,
 * plus the Frobenius norm of N - c reference. The c that minimises that norm takes up the growth of
 * a steady stream, and any forgetting. */
static double bound_by_reference(struct certificate *certificate, struct ritz *ritz,
                                 const double *triangle)
{
    struct products sums = {0};
    clip(certificate, ritz, triangle, &sums);
    double c = sums.shared > 0 && sums.other > DBL_MIN ? sums.shared / sums.other : 0;
    double round_off = 8 * (double)ritz->n * DBL_EPSILON * sums.own;
    return c * certificate->bound + sqrt(2 * (fmax(sums.own - c * sums.shared, 0) + round_off));
}

void certificate_start(struct certificate *certificate, struct ritz *ritz, const double *triangle)
{
    clip(certificate, ritz, triangle, NULL);
    certificate->bound = ritz->values[ritz->size - 1];
}

/* Whether the reference's eigenvalues lie under `bound`, by Cholesky's method. */
static bool lies_under(struct certificate *certificate, struct ritz *ritz, double bound)
{
    size_t n = ritz->n, width = ritz->width;
    const double *reference = certificate->reference;
    for (size_t i = 0; i < n; reference += ++i * width) {
        double *row = certificate->scratch + i * ritz->length;
        for (size_t j = 0; j < (i + 1) * width; j++)
            row[j] = -reference[j];
        row[i * width] += bound;
    }
    ritz->cost += factor_cost * (double)(n * n * n);
    return hermitian_is_definite(width, n, certificate->scratch);
}

/* The spare pairs are those from `count` on, with values D and residuals R, whose Gram matrix is in
 * `square`. Beside the first `count` vectors, C is at most [D, R; R', outside I]. By its Schur
 * complement, that lies under `level` if level I - D - RR' / (level - outside) is definite. */
static bool spares_lie_under(struct ritz *ritz, size_t count, double outside, double level)
{
    size_t spares = ritz->size - count, width = ritz->width;
    if (!(outside < level))
        return false;
    for (size_t i = 0; i < spares; i++) {
        double *row = ritz->work + i * spares * width;
        for (size_t j = 0; j < (i + 1) * width; j++)
            row[j] = -ritz->square[i * spares * width + j] / (level - outside);
        row[i * width] += level - ritz->values[count + i];
    }
    return hermitian_is_definite(width, spares, ritz->work);
}

/* Bisects between a value at which spares_lie_under fails and one at which it holds. The variable
 * is the level, or the bound outside, and the other argument is `fixed`. */
static double bisect(struct ritz *ritz, size_t count, bool varies_level, double fixed, double fails,
                     double holds)
{
    for (int step = 0; step < BISECTIONS; step++) {
        double middle = (fails + holds) / 2;
        bool lies = varies_level ? spares_lie_under(ritz, count, fixed, middle)
                                 : spares_lie_under(ritz, count, middle, fixed);
        *(lies ? &holds : &fails) = middle;
    }
    return holds;
}

/* Proves a bound of at most `most` for a new reference. A lower one lasts longer, so that is tried
 * first. */
static bool prove_bound(struct certificate *certificate, struct ritz *ritz, double most)
{
    double floor = ritz->values[ritz->size - 1];
    certificate->bound = floor + (most - floor) / 3;
    if (lies_under(certificate, ritz, certificate->bound))
        return true;
    certificate->bound = lies_under(certificate, ritz, most) ? most : INFINITY;
    return certificate->bound == most;
}

double certificate_bound(struct certificate *certificate, struct ritz *ritz, const double *triangle,
                         size_t count, double limit)
{
    size_t n = ritz->n, spares = ritz->size - count;
    double outside = bound_by_reference(certificate, ritz, triangle);
    double floor = ritz->values[ritz->size - 1];
    ritz_residuals(ritz, count, ritz->size);
    numbers_multiply(ritz->width, spares, spares, n, (struct factor){ritz->rows, n, CblasNoTrans},
                     (struct factor){ritz->rows, n, CblasConjTrans}, ritz->square);
    if (!spares_lie_under(ritz, count, outside, limit)) {
        clip(certificate, ritz, triangle, NULL);
        if (!spares_lie_under(ritz, count, floor, limit) ||
            !prove_bound(certificate, ritz, bisect(ritz, count, false, limit, limit, floor)))
            return INFINITY;
        outside = certificate->bound;
    }
    return bisect(ritz, count, true, outside, ritz->values[count], limit);
}
