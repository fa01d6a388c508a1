/* What a session has learned, reduced to what a screen can show. */
#ifndef HTTP_PICTURE_H
#define HTTP_PICTURE_H

#include "protocol/model.h"

/* The most bytes that picture_draw allocates, given the configuration. */
size_t picture_memory(const struct matlunch_config *config);

/* JSON for the caller to free, or NULL with a fault. It may decompose the model's sum. A monitor
 * is refused, since its stats hold all that there is to show.
 *
 *   t            the trial that it shows
 *   field        the prediction: density, weights, or a direction u from a learner with no density
 *   heat_map     of the density or of uu*; absent for weights
 *   heaviest     the largest entries of that matrix's diagonal, or the largest weights
 *   spectrum     the density's eigenvalues, the weights, or u's squared entries, descending
 *   correlation  for a centred session: see correlation.h
 *   blending     for one that blends forecasts: see blending.h */
char *picture_draw(const struct model *model, struct fault *fault);

#endif
