/* Products with a packed symmetric matrix. Part of lib/numerics/kernels/kernels_body.h.
 *
 * BLAS has no such product with several vectors, and dsymm would first copy the whole matrix. */

enum {
    STRIP_ROWS = MOST_LANES,
    STRIP_VECTORS = LANES == MOST_LANES ? 3 : 1 /* so that the dot products stay in registers */
};

struct strip {
    size_t n, first; /* the matrix's order, and the strip's first row */
    const double *rows[STRIP_ROWS];
    ptrdiff_t ahead; /* about how far away the next strip lies */
};

/* One register of columns from j, and its mirror image. `vectors` and `at_diagonal` are constants.
 * At the diagonal only the entries left of it count: the rest belong to the next row. */
INLINE void multiply_columns(const struct strip *strip, size_t j, bool at_diagonal, size_t vectors,
                             const double *restrict x, double *restrict y,
                             lanes dots[STRIP_VECTORS][STRIP_ROWS])
{
    static const double columns[MOST_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    size_t n = strip->n;
    lanes x_j[STRIP_VECTORS], mirrored[STRIP_VECTORS];
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++) {
        x_j[v] = load(x + v * n + j);
        mirrored[v] = load(y + v * n + j);
    }
#pragma GCC unroll 8
    for (size_t r = 0; r < STRIP_ROWS; r++) {
        lanes entries = load(strip->rows[r] + j);
        __builtin_prefetch(strip->rows[r] + j + strip->ahead, 0, 2);
        if (at_diagonal)
            entries = only((mask)(load(columns + (j - strip->first)) < (double)r), entries);
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++) {
            dots[v][r] = FUSED(entries, x_j[v], dots[v][r]);
            mirrored[v] = FUSED(entries, spread(x[v * n + strip->first + r]), mirrored[v]);
        }
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++)
        store(y + v * n + j, mirrored[v]);
}

INLINE void multiply_strip(const struct strip *strip, size_t vectors, const double *x, double *y)
{
    size_t n = strip->n, first = strip->first;
    lanes dots[STRIP_VECTORS][STRIP_ROWS] = {0};
    for (size_t j = 0; j < first; j += LANES)
        multiply_columns(strip, j, false, vectors, x, y, dots);
    for (size_t j = first; j < first + STRIP_ROWS; j += LANES)
        multiply_columns(strip, j, true, vectors, x, y, dots);
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++)
#pragma GCC unroll 8
        for (size_t r = 0, i = first; r < STRIP_ROWS; r++, i++)
            y[v * n + i] += across(dots[v][r]) + strip->rows[r][i] * x[v * n + i];
}

/* Row i alone, and its mirror image. */
INLINE void multiply_row(size_t i, const double *row, const double *x, double *y)
{
    double dot = row[i] * x[i], x_i = x[i];
#pragma omp simd reduction(+ : dot)
    for (size_t j = 0; j < i; j++) {
        dot += row[j] * x[j];
        y[j] += row[j] * x_i;
    }
    y[i] += dot;
}

static TARGET void multiply_packed(size_t n, const double *triangle, size_t count, const double *x,
                                   double *y, bool upwards)
{
    size_t whole = n - n % STRIP_ROWS;
    memset(y, 0, count * n * sizeof *y);
    for (size_t done = 0; done < whole; done += STRIP_ROWS) {
        size_t i = upwards ? whole - STRIP_ROWS - done : done;
        struct strip strip = {n, i, .ahead = (upwards ? -1 : 1) * (ptrdiff_t)(STRIP_ROWS * i)};
        for (size_t r = 0; r < STRIP_ROWS; r++)
            strip.rows[r] = triangle + (i + r) * (i + r + 1) / 2;
        for (size_t v = 0; v < count; v += STRIP_VECTORS) {
#pragma GCC unroll 8
            for (size_t constant = 1; constant <= STRIP_VECTORS; constant++)
                if (constant == (count - v < STRIP_VECTORS ? count - v : STRIP_VECTORS))
                    multiply_strip(&strip, constant, x + v * n, y + v * n);
        }
    }
    for (size_t i = whole; i < n; i++)
        for (size_t v = 0; v < count; v++)
            multiply_row(i, triangle + i * (i + 1) / 2, x + v * n, y + v * n);
}
