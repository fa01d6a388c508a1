/* Learning from a row that has been judged, and fitting the model and the threshold. */
#ifndef MONITOR_LEARNING_H
#define MONITOR_LEARNING_H

#include "lib/monitor/watch.h"

/* Takes the row just judged as the baseline's. `calibrates` if the model has not been fitted to it
 * or to any later row. */
void watch_learn(struct watch *watch, bool calibrates);

/* Takes the row just judged, after the baseline. It costs O(n^3) once in n rows at most. */
void watch_follow(struct watch *watch);

/* Fits the model to the scatter as it stands. */
void watch_fit(struct watch *watch);

/* Fits the model and the threshold. False if no sensor has given enough values. */
bool watch_end_baseline(struct watch *watch);

#endif
