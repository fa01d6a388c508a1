/* What stats adds for a blend. For any other learner the first two do nothing. */
#ifndef OPS_BLEND_H
#define OPS_BLEND_H

#include "daemon/ops/op.h"

void plan_blend_stats(struct serving *serving);
bool put_blend_stats(struct serving *serving);

/* The one with the least loss beside the blend's on the same trials, or MATLUNCH_NONE before any.
 * It has at least half as many trials as any other, since a few may be luck. */
size_t best_expert(const struct matlunch_expert *experts, size_t n);

/* One entry of `experts`. It takes the name. */
json_t *expert_to_json(const struct matlunch_expert *expert, json_t *name);

#endif
