/* The learner `blend`: a weighted mean of n forecasts of one number. docs/blend.md describes it. */
#ifndef BLEND_BLEND_H
#define BLEND_BLEND_H

#include "lib/base/learner.h"

extern const struct learner_type blend_type;

/* The most that a waiting key adds. */
size_t blend_key_memory(size_t n);

#endif
