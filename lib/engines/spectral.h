/* The engine that plays a rule in the eigenbasis of the running sum. Another engine may call its
 * functions for the rounds, or the parts of a round, that it does not play itself. */
#ifndef ENGINES_SPECTRAL_H
#define ENGINES_SPECTRAL_H

#include "lib/core/player.h"

#define TIE_TOLERANCE 1e-12 /* relative */

extern const struct engine spectral_engine;

double spectral_work_bound(const struct matlunch_config *config);

/* These need a diagonalised sum. */

/* The rule's weights now, computed once for each t. */
const double *spectral_weights(struct player *player);

/* The density's eigenvalues, in the order of the sum's. Valid until the next round. */
const double *spectral_density(struct player *player);

/* An eigenvalue that is closer than this to `pivot` differs from it by round-off alone. */
double spectral_tie(const struct player *player, const double *eigenvalues, double pivot);

/* The same for a spectrum that has not been sharpened. */
double spectral_resolution(const struct matlunch_config *config, const double *eigenvalues,
                           double pivot);

#endif
