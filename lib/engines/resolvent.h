/* The engine for a log-loss rule whose density is (S + aI)/(N + na). It plays by resolvents while
 * nobody reads the spectrum, and leaves the other rounds to the spectral engine. */
#ifndef ENGINES_RESOLVENT_H
#define ENGINES_RESOLVENT_H

#include "lib/core/player.h"

/* a is the rule's `prior`. */
extern const struct engine resolvent_engine;

#endif
