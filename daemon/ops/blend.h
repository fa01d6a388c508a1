/* What stats adds for a blend. For any other learner the first two do nothing. */
#ifndef OPS_BLEND_H
#define OPS_BLEND_H

#include "daemon/ops/op.h"

void plan_blend_stats(struct serving *serving);
bool put_blend_stats(struct serving *serving);

/* One entry of `experts`. It takes the name. */
json_t *expert_to_json(const struct matlunch_expert *expert, json_t *name);

#endif
