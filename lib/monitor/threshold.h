/* The threshold, from a histogram of the surprises of healthy rows. Every row is judged before it
 * is learned, so those surprises include the drift that a model meets as it ages. */
#ifndef MONITOR_THRESHOLD_H
#define MONITOR_THRESHOLD_H

#include <stdbool.h>
#include <stddef.h>

enum {
    HISTOGRAM_BINS = 128
};

/* Discounted counts, in bins of equal width in the log of the surprise. Saved byte for byte. */
struct histogram {
    double counts[HISTOGRAM_BINS];
};

void histogram_add(struct histogram *histogram, double surprise);
void histogram_discount(struct histogram *histogram, double keep);
void histogram_merge(struct histogram *histogram, const struct histogram *other);
double histogram_total(const struct histogram *histogram);

/* The top of the bin that holds it. */
double histogram_median(const struct histogram *histogram);

bool histogram_is_sound(const struct histogram *histogram);

/* What the margin depends on. */
struct outlook {
    size_t sensors;
    double youth; /* the baseline's share of the rows that are known */
    double drift; /* from 0, if every sensor keeps still, to 1 */
};

/* The level that a share `rate` of the surprises should pass, with a margin, and no less than
 * Gaussian noise needs. */
double threshold_for(const struct histogram *histogram, double rate, struct outlook outlook);

#endif
