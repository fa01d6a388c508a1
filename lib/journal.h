/* The record of one update: its increment, and the small state after it. */
#ifndef LIB_JOURNAL_H
#define LIB_JOURNAL_H

#include "lib/learner.h"

/* Writes the record of the round just learned, and returns its size. */
size_t journal_write(const struct matlunch *learner, const struct round *round, bool anchored,
                     void *record);

#endif
