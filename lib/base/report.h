/* The table of fields, and the parts of a report that are the same for every learner. Each family
 * fills the fields that it offers. */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

#include "lib/base/learner.h"

enum matlunch_status field_shape(const struct learner_type *type,
                                 const struct matlunch_config *config, enum matlunch_field field,
                                 struct matlunch_shape *shape, struct matlunch_error *error);

/* Clears the report's results, and refuses a field that this call cannot give. */
enum matlunch_status report_begin(const struct matlunch *learner, bool has_trial,
                                  struct matlunch_report *report, struct matlunch_error *error);

/* Brings the history up to date, writes the totals, and passes `status` on. */
enum matlunch_status report_end(struct matlunch *learner, enum matlunch_status status,
                                struct matlunch_report *report);

#endif
