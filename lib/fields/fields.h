/* The forms in which a report can give the prediction. */
#ifndef FIELDS_FIELDS_H
#define FIELDS_FIELDS_H

#include "lib/core/learner.h"

/* Refuses a field that the learner cannot give, or that describes a trial when there is none. */
enum matlunch_status fields_check(const struct matlunch *learner,
                                  const struct matlunch_report *report, bool has_trial,
                                  struct matlunch_error *error);

bool fields_need_spectrum(const struct matlunch *learner, const struct matlunch_report *report);

/* Allocates what fields_write and fields_anchor will need, so that they cannot fail. */
enum matlunch_status fields_reserve(struct matlunch *learner, const struct matlunch_report *report);

/* Writes every field that is wanted, but for those of distance.h. */
void fields_write(struct matlunch *learner, const struct matlunch_report *report);

/* Remembers an update's components for the next ones to continue. False if it had none. */
bool fields_anchor(struct matlunch *learner, const struct matlunch_report *report);

#endif
