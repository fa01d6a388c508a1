/* A learner's life, and the calls that every family answers. */
#ifndef API_LEARNER_H
#define API_LEARNER_H

#include "lib/base/learner.h"

/* A learner that its family has yet to open, for a resolved configuration. NULL without memory. */
struct matlunch *learner_allocate(const struct matlunch_config *config);

#endif
