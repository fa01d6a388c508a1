/* A blend's saved state and records.
 *
 * State: "blend" (struct summary), "experts" (each struct expert), "waiting" (each key's text, a
 * zero, its issue and its row) and "observed" (each text and a zero), both oldest first.
 *
 * Records: an update has "issue", "x" and "y"; a forecast "key", "issue" and "x"; an observation
 * "key" and "y", which is NaN to drop the key. */
#ifndef BLEND_SAVING_H
#define BLEND_SAVING_H

#include "lib/blend/round.h"

/* For n experts. The first leaves out the keys, and the retired experts that they hold. */
size_t blend_state_bound(size_t n);
size_t blend_record_bound(size_t n);

void blend_save(const struct matlunch *learner, struct writer *writer);

/* Fills a state that has no experts and no keys yet. */
enum matlunch_status blend_load(struct matlunch *learner, struct sections *saved,
                                struct matlunch_error *error);

/* What a call changed. Members that its record lacks are NULL. */
struct change {
    const char *key;
    const struct issue *issue;
    const void *x;
    const double *y;
};

/* Writes the record, if the report has room for one. */
void blend_record(const struct matlunch *learner, struct change change,
                  struct matlunch_report *report);

enum matlunch_status blend_replay(struct matlunch *learner, struct sections *record,
                                  const struct ledger *next, struct matlunch_error *error);

#endif
