/* A player's settings, size and life. */
#include "lib/play/family.h"

#include "lib/fields/fields.h"
#include "lib/fields/statistics.h"
#include "lib/play/round.h"
#include "lib/play/saving.h"
#include "lib/stages/experts.h"
#include "lib/stages/stages.h"

#include <math.h>
#include <stdlib.h>

enum {
    DEFAULT_DENSITY_LIMIT = 64 /* above this n, a density is too long to send unasked */
};

static enum matlunch_status player_resolve(const struct learner_type *type,
                                           struct matlunch_config *config,
                                           struct matlunch_error *error)
{
    const struct rule *rule = rule_of(type);
    if (type_takes(type, "center") && config->center == MATLUNCH_DEFAULT) {
        bool centers = rule->centers_by_default && config->space == MATLUNCH_REAL;
        config->center = centers ? MATLUNCH_ON : MATLUNCH_OFF;
    }
    if ((config->eta > 0) + (config->horizon > 0) + (config->budget > 0) > 1)
        return REFUSE(error, MATLUNCH_INVALID,
                      "eta, horizon and budget each set the learning rate; give only one");
    if (rule->ends_at_horizon && !config->horizon)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s needs horizon, the number of trials that it will play", type->name);
    if (config->center == MATLUNCH_ON && config->space != MATLUNCH_REAL)
        return REFUSE(error, MATLUNCH_INVALID,
                      "center works in the real space only; leave it out, or use that space");
    if (config->scale && config->center != MATLUNCH_ON)
        return REFUSE(error, MATLUNCH_INVALID, "scale is for centred sessions; give center true");
    return rule->check ? rule->check(config, error) : MATLUNCH_OK;
}

static enum matlunch_field default_field(const struct rule *rule,
                                         const struct matlunch_config *config)
{
    if (config->space == MATLUNCH_CLASSICAL)
        return rule->issue ? MATLUNCH_CHOICE : MATLUNCH_WEIGHTS;
    if (rule->finds_subspace)
        return MATLUNCH_COMPONENTS;
    return rule->issue || config->n > DEFAULT_DENSITY_LIMIT ? MATLUNCH_DIRECTION : MATLUNCH_DENSITY;
}

static struct traits player_traits(const struct learner_type *type,
                                   const struct matlunch_config *config)
{
    const struct game *game = rule_of(type)->game;
    bool classical = config->space == MATLUNCH_CLASSICAL;
    unsigned trials = game->trials & ~(classical ? 1U << MATLUNCH_MATRIX : 0);
    return (struct traits){
        .trials = config->center == MATLUNCH_ON ? 1U << MATLUNCH_X : trials,
        .takes_labels = game->labelled,
        .takes_blocks = !classical && rule_is_additive(rule_of(type)),
        .takes_absences = classical && game->has_experts,
        .rescales_x = game->scales_x && !(classical && game->labelled),
        .comparator = classical ? game->classical_comparator : game->comparator,
        .default_field = default_field(rule_of(type), config),
    };
}

static size_t workspace_length(const struct rule *rule, const struct matlunch_config *config)
{
    return rule->workspace ? rule->workspace(config) : 0;
}

static size_t player_memory_bound(const struct learner_type *type,
                                  const struct matlunch_config *config)
{
    const struct rule *rule = rule_of(type);
    bool takes_squares =
        config->space != MATLUNCH_CLASSICAL &&
        player_traits(type, config).trials & (1 << MATLUNCH_LOSS | 1 << MATLUNCH_MATRIX);
    size_t scratch = frame_length(rule, config) + statistics_axes_length(config) + 2 * config->n +
                     2 * vector_length(config) + workspace_length(rule, config) +
                     (takes_squares ? matrix_length(config) : 0);
    return sizeof(struct player) + scratch * sizeof(double) + stages_memory(rule, config) +
           rule->engine->memory_bound(rule, config);
}

static double player_work_bound(const struct learner_type *type,
                                const struct matlunch_config *config)
{
    const struct rule *rule = rule_of(type);
    return rule->engine->work_bound(config) + (rule->work ? rule->work(config) : 0);
}

static enum matlunch_status player_open(struct matlunch *learner, struct sections *saved,
                                        struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    const struct rule *rule = rule_of(learner->type);
    struct player *player = learner->state = malloc(sizeof *player);
    if (!player)
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    *player = (struct player){
        .config = config,
        .ledger = &learner->ledger,
        .rule = rule,
        .keep = config->half_life > 0 ? exp2(-1 / config->half_life) : 1,
        .sum = sum_new(config->space, config->n),
    };
    if (!(player->sum && (!rule->engine->open || rule->engine->open(player)) &&
          stages_open(player) && reserve_doubles(&player->weights, config->n) &&
          reserve_doubles(&player->along, config->n) &&
          reserve_doubles(&player->vector, vector_length(config)) &&
          reserve_doubles(&player->spare, vector_length(config)) &&
          reserve_doubles(&player->workspace, workspace_length(rule, config))))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    return saved ? player_load(player, saved, error) : refusal_explain(error, round_start(player));
}

static void player_close(struct matlunch *learner)
{
    struct player *player = player_of(learner);
    if (!player)
        return;
    if (player->rule->engine->close)
        player->rule->engine->close(player);
    stages_close(player);
    sum_free(player->sum);
    double *buffers[] = {player->weights,   player->vector, player->square,
                         player->factor,    player->frame,  player->along,
                         player->workspace, player->spare,  player->axes};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        free(buffers[i]);
    free(player);
}

const double *matlunch_expert_losses(const struct matlunch *learner)
{
    return learner->type->family == &rule_family ? experts_losses(player_of(learner)) : NULL;
}

const struct family rule_family = {
    .least_n = 2,
    .resolve = player_resolve,
    .traits = player_traits,
    .obstacle = fields_obstacle,
    .memory_bound = player_memory_bound,
    .work_bound = player_work_bound,
    .state_bound = player_state_bound,
    .record_bound = player_record_bound,
    .open = player_open,
    .close = player_close,
    .save = player_save,
    .replay = player_replay,
    .update = round_update,
    .score = round_score,
    .predict = round_predict,
};
