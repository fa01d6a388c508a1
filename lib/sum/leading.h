/* The back end that keeps only the leading eigenpairs of a sum, and its trace. It shows the
 * other eigenvalues as their mean, and gives them no coordinates. */
#ifndef SUM_LEADING_H
#define SUM_LEADING_H

#include "lib/sum/backend.h"

/* It has no `refresh`: it starts by leading_take_over, and follows every term. leading_resolve must
 * come between a term and any reading. */
extern const struct backend leading_backend;

/* Whether it could be faster than the whole spectrum for `rank` leading pairs. */
bool leading_suits(enum matlunch_space space, size_t n, size_t rank);

/* Starts from a current spectrum of the lazy or dense back end, if few enough pairs lie above the
 * cutoff and it has not lately lost to that one. It then uses that spectrum's memory, and leaves it
 * stale. */
bool leading_take_over(void *self, const struct backend *backend, struct spectrum *whole,
                       const struct cutoff *cutoff);

/* Makes every eigenpair above the cutoff exact. False if it cannot prove that, or only more slowly
 * than the whole spectrum would; it is then stale. */
bool leading_resolve(void *self, const struct cutoff *cutoff);

/* Tells it of a term that the whole spectrum has followed in its place. */
void leading_sit_out(void *self, const struct term *term);

#endif
