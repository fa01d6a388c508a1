/* Judging a row. Nothing is learned from it. */
#ifndef MONITOR_VERDICT_H
#define MONITOR_VERDICT_H

#include "lib/monitor/watch.h"

/* Sets the residuals and the verdict from the verdict's values, and changes nothing else. */
void watch_judge(struct watch *watch);

/* Those of the verdict, likeliest first. Gives their number. */
size_t watch_suspects(const struct watch *watch, size_t *suspects);

#endif
