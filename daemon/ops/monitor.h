/* What other ops add for a monitor. For any other learner these do nothing. */
#ifndef OPS_MONITOR_H
#define OPS_MONITOR_H

#include "daemon/ops/op.h"

bool is_in_alarm(const struct model *model);

/* After a change: if an episode has started or ended, leaves a line for the log with the reply. */
void note_episode(struct serving *serving, bool was_in_alarm);

void plan_monitor_stats(struct serving *serving);
void put_monitor_stats(struct serving *serving);

#endif
