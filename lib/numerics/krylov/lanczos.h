/* Lanczos's recurrence: from products alone, a tridiagonal T whose spectrum closes in on a real
 * symmetric matrix's from within. Nothing is reorthogonalised. The vectors then lose orthogonality,
 * which repeats eigenvalues in T but spoils none of the answers here. */
#ifndef KRYLOV_LANCZOS_H
#define KRYLOV_LANCZOS_H

#include <stdbool.h>
#include <stddef.h>

/* multiply(matrix, x, y) adds the product with x to y. Both are padded with zeros to padded(n). */
struct linear_map {
    void (*multiply)(void *matrix, const double *x, double *y);
    void *matrix;
};

struct lanczos;

/* NULL without memory. */
struct lanczos *lanczos_new(size_t n);
void lanczos_free(struct lanczos *self);
size_t lanczos_memory(size_t n);

/* The most steps in a run, and the most that can go into a vector. */
size_t lanczos_step_limit(size_t n);
size_t lanczos_vector_limit(size_t n);

/* Begins a run from a vector that is not zero. The other calls take the steps that they need. */
void lanczos_start(struct lanczos *self, struct linear_map map, const double *vector);

/* After `steps` steps, two numbers that lie between the matrix's extreme eigenvalues. */
void lanczos_extremes(struct lanczos *self, size_t steps, double *lowest, double *highest);

struct lanczos_goal {
    double tolerance;
    double odds; /* of missing an eigenvalue that far below the answer, from a Gaussian start */
    size_t most_steps;
};

/* Writes an upper bound on the least eigenvalue. True if the run has reached its goal. The odds
 * fall at least in proportion to the distance of the eigenvalue that is missed. */
bool lanczos_least(struct lanczos *self, struct lanczos_goal goal, double *value);

/* These two follow lanczos_least, and write a unit vector. */

/* The vector that attains that bound. False if the run went past lanczos_vector_limit. */
bool lanczos_least_vector(struct lanczos *self, double *vector);

/* Along exp(-rate matrix) start. A new run on the same matrix may have been started. False if
 * that takes more than lanczos_vector_limit steps. */
bool lanczos_decay(struct lanczos *self, double rate, double *vector);

#endif
