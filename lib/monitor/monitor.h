/* The learner `monitor`. docs/monitor.md gives its method, and watch.h its parts. */
#ifndef MONITOR_MONITOR_H
#define MONITOR_MONITOR_H

#include "lib/base/learner.h"

extern const struct learner_type monitor_type;

#endif
