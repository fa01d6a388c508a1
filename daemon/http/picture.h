/* A session's prediction, reduced to what a screen can show. */
#ifndef HTTP_PICTURE_H
#define HTTP_PICTURE_H

#include "protocol/model.h"

/* The most bytes that picture_draw allocates, given the configuration. */
size_t picture_memory(const struct matlunch_config *config);

/* JSON for the caller to free, or NULL with a fault. It may decompose the model's sum.
 *
 *   t, seed, n  which session it shows, and when
 *   field       density, weights (classical) or direction (a learner that forms no density)
 *   spectrum    {rank, value}: the eigenvalues, the weights, or the direction's squared entries,
 *               descending and thinned to ranks that are evenly spaced on a logarithmic axis
 *   heat_map    {first, last, cells}: the indices are cut into runs, named by their ends, and a
 * cell is the entry of greatest modulus in a block of the density, or of uu* for a direction u; if
 * complex, that modulus heaviest    {name, weight}: in its place for weights, descending */
char *picture_draw(const struct model *model, struct fault *fault);

#endif
