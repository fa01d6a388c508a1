/* The table of learners. */
#ifndef API_TYPES_H
#define API_TYPES_H

#include "lib/base/learner.h"

/* NULL past the last, and if there is none of that name. */
const struct learner_type *type_at(size_t index);
const struct learner_type *type_named(const char *name);

/* Ends the message with the learners that take one of these spaces, and the setting unless it is
 * NULL. Returns MATLUNCH_INVALID. */
enum matlunch_status types_list(struct matlunch_error *error, unsigned spaces, const char *setting);

#endif
