#include "lib/stages/experts.h"

static size_t experts_length(const struct rule *rule, const struct matlunch_config *config)
{
    return config->space == MATLUNCH_CLASSICAL && rule->game->has_experts ? config->n : 0;
}

static void experts_follow(struct player *player, const struct round *round, double *losses)
{
    for (size_t i = 0; i < player->config->n; i++) {
        double miss = round->increment.values[i] - round->label;
        losses[i] = player->keep * losses[i] + miss * miss;
    }
}

const struct stage experts_stage = {
    .section = "experts",
    .length = experts_length,
    .is_sound = stored_sizes_are_sound,
    .follow = experts_follow,
};
