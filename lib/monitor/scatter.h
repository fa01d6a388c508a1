/* The mean and scatter of the pairs that have been learned. A pair is 2n numbers: each sensor's
 * change y, and then the level e that each changed from. */
#ifndef MONITOR_SCATTER_H
#define MONITOR_SCATTER_H

#include <stdbool.h>
#include <stddef.h>

/* Discounted counts of rows for one sensor. Saved byte for byte. */
struct attendance {
    double rows;     /* since its first value */
    double known;    /* in which it had a value, or was filled in */
    double measured; /* in which it had a value */
};

struct scatter {
    size_t n;
    double *rows;                  /* one number: all of them, discounted */
    struct attendance *attendance; /* n */
    double *mean;                  /* 2n */
    double *sum;                   /* the lower triangle of order 2n, row after row */
};

static inline size_t scatter_entries(size_t n)
{
    return n * (2 * n + 1);
}

void scatter_clear(struct scatter *scatter);

/* Leaves it as if sensor i had never given a value. */
void scatter_forget(struct scatter *scatter, size_t i);

/* Adds a pair, which it overwrites. A sensor whose y is NaN counts as at its mean. `changes` is y
 * before any gap was filled in. */
void scatter_add(struct scatter *scatter, double *pair, const double *changes);

/* Adds the covariance of two changes that were filled in, for i >= j. Without it, filled rows would
 * make the sensors look more predictable than they are. */
void scatter_add_uncertainty(struct scatter *scatter, size_t i, size_t j, double covariance);

void scatter_discount(struct scatter *scatter, double keep);

/* Of entries a and b of a pair. Both sensors must have been known in some row. */
double scatter_covariance(const struct scatter *scatter, size_t a, size_t b);

bool scatter_is_sound(const struct scatter *scatter);

#endif
