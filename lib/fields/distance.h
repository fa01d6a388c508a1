/* The Mahalanobis distance of a trial from the mean of a centred learner. */
#ifndef FIELDS_DISTANCE_H
#define FIELDS_DISTANCE_H

#include "lib/core/learner.h"

/* The bytes in the cache that the first distance allocates. */
size_t distance_memory(size_t n);
void distance_free(struct distance *distance);

/* Writes the distance and the contributions of x - mean, if the report wants them. */
enum matlunch_status distance_report(struct matlunch *learner, const double *deviation,
                                     const struct matlunch_report *report,
                                     struct matlunch_error *error);

/* Call it whenever the sum gains an increment. The cache follows in O(n^2) if a distance was asked
 * for lately, and otherwise goes stale. */
void distance_follow(struct matlunch *learner, const struct term *increment);

#endif
