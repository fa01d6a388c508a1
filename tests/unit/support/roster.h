/* Every learner that has a regret, in every space and mode that it accepts, with trials that it
 * takes. Nothing here knows a learner by name, so a new one is covered as soon as it is in the
 * table. */
#ifndef SUPPORT_ROSTER_H
#define SUPPORT_ROSTER_H

#include "tests/unit/support/draw.h"

enum {
    ROSTER_HORIZON = 200
};

/* Visits each resolved configuration at dimension n and at 2. Fails if a learner has none. */
void roster_visit(size_t n, void (*visit)(const struct matlunch_config *config));

/* A random trial that the learner takes, of the wanted kind if it can. Its values go in `values`,
 * which holds 2n^2 doubles. */
struct matlunch_trial roster_trial(struct matlunch *learner, enum matlunch_trial_kind wanted,
                                   struct draw *draw, double *values);

/* A report that wants every field that the learner can give, and a record. `has_trial` is false for
 * matlunch_predict. Release it with roster_release. */
struct matlunch_report roster_report(const struct matlunch_config *config, bool has_trial);
void roster_release(struct matlunch_report *report);

/* The doubles in a field, or 0 if the learner cannot give it. */
size_t roster_field_length(const struct matlunch_config *config, enum matlunch_field field);

#endif
