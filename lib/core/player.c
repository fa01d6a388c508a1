#include "lib/core/player.h"

#include <stdlib.h>

bool config_is_tuned(const struct matlunch_config *config)
{
    return config->eta > 0 || config->horizon > 0 || config->budget > 0;
}

bool rule_requires_range(const struct rule *rule, const struct matlunch_config *config)
{
    return rule->range == RANGE_REQUIRED ||
           (rule->range == RANGE_REQUIRED_IF_TUNED && config_is_tuned(config));
}

bool rule_checks_range(const struct rule *rule, const struct matlunch_config *config)
{
    return rule->range == RANGE_REQUIRED || (rule->range != RANGE_FREE && config_is_tuned(config));
}

enum matlunch_status config_check_proper_rank(const struct matlunch_config *config,
                                              struct matlunch_error *error)
{
    if (config->k < config->n)
        return MATLUNCH_OK;
    return REFUSE(error, MATLUNCH_INVALID, "k is %zu; %s needs k below n = %zu", config->k,
                  config->learner, config->n);
}

size_t frame_length(const struct rule *rule, const struct matlunch_config *config)
{
    bool has_eigenvectors = config->space != MATLUNCH_CLASSICAL && rule->weights;
    return has_eigenvectors ? config->k * vector_length(config) : 0;
}

bool reserve_doubles(double **buffer, size_t count)
{
    if (!*buffer && count)
        *buffer = calloc(count, sizeof **buffer);
    return *buffer || !count;
}
