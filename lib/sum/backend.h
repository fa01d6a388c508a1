/* A back end keeps the spectrum of a sum's entries. sum.c calls it through this table. */
#ifndef SUM_BACKEND_H
#define SUM_BACKEND_H

#include "lib/sum/entries.h"

/* The first member of every back end's state, to which `self` points. */
struct spectrum {
    struct entries *entries;
    double *values; /* as sum_eigenvalues gives them */
    bool is_current;
    bool is_sharp; /* as sum_is_sharp gives it */
};

struct backend {
    size_t (*memory)(enum matlunch_space space, size_t n);

    /* A stale spectrum of entries that outlive it, or NULL without memory. */
    struct spectrum *(*create)(struct entries *entries);
    void (*destroy)(void *self);

    /* Starts again from the entries. False if their spectrum is not finite. */
    bool (*refresh)(void *self);

    /* Moves to the spectrum of keep C + term, before the entries do. False if it has no way that is
     * cheaper than a refresh, which then follows. */
    bool (*follow)(void *self, double keep, const struct term *term);

    /* Refreshes by way of graded.h. If that fails, the spectrum is stale. NULL if there is no need.
     */
    bool (*sharpen)(void *self);

    /* As their namesakes in sum.h. */
    void (*weigh)(void *self, const struct term *term, double *along);
    void (*weigh_rows)(void *self, size_t rows, const double *values, const double *costs,
                       double *totals);
    void (*to_eigenbasis)(void *self, size_t count, const double *vectors, double *coordinates);
    void (*from_eigenbasis)(void *self, size_t count, const double *coordinates, double *vectors);
    void (*compose)(void *self, const double *weights, double *matrix);
};

extern const struct backend diagonal_backend, dense_backend, lazy_backend;

#endif
