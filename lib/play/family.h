/* The family of the learners that play a rule on one running sum. Their `state` is a player. */
#ifndef PLAY_FAMILY_H
#define PLAY_FAMILY_H

#include "lib/base/learner.h"

extern const struct family rule_family;

#endif
