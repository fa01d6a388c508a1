/* The record of one update: its increment, and the small state after it. */
#ifndef SAVING_RECORD_H
#define SAVING_RECORD_H

#include "lib/core/learner.h"

/* Writes the record of the round just learned, and returns its size. */
size_t record_write(const struct matlunch *learner, const struct round *round, bool anchored,
                    void *record);

#endif
