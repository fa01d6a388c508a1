/* From a caller's trial to the instance that a game is played on. */
#ifndef CORE_TRIAL_H
#define CORE_TRIAL_H

#include "lib/core/learner.h"

/* Checks the trial, and sets the round's instance, label and `strays`. The instance's values are
 * the trial's own if it is a square matrix that needs no change, and otherwise the learner's
 * scratch. A centred instance is the vector x - mean with the scale N/(N + 1). */
enum matlunch_status trial_take(struct matlunch *learner, const struct matlunch_trial *trial,
                                struct round *round, struct matlunch_error *error);

#endif
