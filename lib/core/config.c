/* Checking a configuration against what its rule takes. */
#include "lib/core/learner.h"

#include <inttypes.h>

enum {
    MATRIX_DIMENSION_LIMIT = 32000, /* LAPACK counts a workspace of 2n^2 in an int */
    CLASSICAL_DIMENSION_LIMIT = 1000000,
    QUOTED_NAME_LIMIT = 32,
};

bool config_is_tuned(const struct matlunch_config *config)
{
    return config->eta > 0 || config->horizon > 0 || config->budget > 0;
}

bool config_requires_range(const struct matlunch_config *config)
{
    enum range_policy range = rule_named(config->learner)->range;
    return range == RANGE_REQUIRED || (range == RANGE_REQUIRED_IF_TUNED && config_is_tuned(config));
}

bool config_checks_range(const struct matlunch_config *config)
{
    return config_requires_range(config) ||
           (rule_named(config->learner)->range == RANGE_WATCHED_IF_TUNED &&
            config_is_tuned(config));
}

enum matlunch_status config_check_proper_rank(const struct matlunch_config *config,
                                              struct matlunch_error *error)
{
    if (config->k < config->n)
        return MATLUNCH_OK;
    return REFUSE(error, MATLUNCH_INVALID, "k is %zu; %s needs k below n = %zu", config->k,
                  config->learner, config->n);
}

/* Ends the message with the learners that take all of `wanted`. */
static void list_learners(struct matlunch_error *error, unsigned wanted)
{
    const char *separator = "";
    for (size_t i = 0; matlunch_learner_name(i); i++) {
        const char *name = matlunch_learner_name(i);
        if ((rule_named(name)->takes & wanted) != wanted)
            continue;
        refusal_append(error, separator);
        refusal_append(error, name);
        separator = ", ";
    }
}

static enum matlunch_status refuse_learner(const char *name, struct matlunch_error *error)
{
    if (name) {
        char quoted[QUOTED_NAME_LIMIT + 1] = "";
        for (size_t i = 0; i < QUOTED_NAME_LIMIT && name[i]; i++)
            quoted[i] = name[i] >= ' ' && name[i] <= '~' ? name[i] : '?';
        refusal_write(error, "unknown learner \"%s\"; choose one of ", quoted);
    } else {
        refusal_write(error, "learner is missing; choose one of ");
    }
    list_learners(error, 0);
    return MATLUNCH_INVALID;
}

static enum matlunch_status check_taken(const struct matlunch_config *config,
                                        const struct rule *rule, struct matlunch_error *error)
{
    const struct {
        const char *name;
        unsigned bit;
        bool given;
    } settings[] = {
        {"eta", TAKES_ETA, config->eta != 0},
        {"horizon", TAKES_HORIZON, config->horizon != 0},
        {"budget", TAKES_BUDGET, config->budget != 0},
        {"half_life", TAKES_HALF_LIFE, config->half_life != 0},
        {"center", TAKES_CENTER, config->center != MATLUNCH_DEFAULT},
        {"space complex", TAKES_COMPLEX, config->space == MATLUNCH_COMPLEX},
        {"space classical", TAKES_CLASSICAL, config->space == MATLUNCH_CLASSICAL},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        if (!settings[i].given || rule->takes & settings[i].bit)
            continue;
        refusal_write(error, "%s does not take %s; leave it out, or use one of ", rule->name,
                      settings[i].name);
        list_learners(error, settings[i].bit);
        return MATLUNCH_INVALID;
    }
    return MATLUNCH_OK;
}

static enum matlunch_status check_shape(const struct matlunch_config *config,
                                        struct matlunch_error *error)
{
    if ((unsigned)config->space > MATLUNCH_CLASSICAL)
        return REFUSE(error, MATLUNCH_INVALID, "space must be real, complex or classical");
    if ((unsigned)config->center > MATLUNCH_ON)
        return REFUSE(error, MATLUNCH_INVALID, "center must be true or false");
    if (config->n < 2)
        return REFUSE(error, MATLUNCH_INVALID, "n is %zu; it must be at least 2", config->n);
    bool classical = config->space == MATLUNCH_CLASSICAL;
    size_t limit = classical ? CLASSICAL_DIMENSION_LIMIT : MATRIX_DIMENSION_LIMIT;
    if (config->n > limit)
        return REFUSE(error, MATLUNCH_TOO_LARGE, "n is %zu; the limit for a %s learner is %zu",
                      config->n, classical ? "classical" : "matrix", limit);
    if (config->k > config->n)
        return REFUSE(error, MATLUNCH_INVALID, "k is %zu; it must be at most n = %zu", config->k,
                      config->n);
    return MATLUNCH_OK;
}

static enum matlunch_status check_values(const struct matlunch_config *config,
                                         const struct rule *rule, struct matlunch_error *error)
{
    const char *const names[] = {"eta", "budget", "half_life"};
    const double values[] = {config->eta, config->budget, config->half_life};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        if (values[i] != 0 && !(values[i] >= 1 / INPUT_LIMIT && values[i] <= INPUT_LIMIT))
            return REFUSE(error, MATLUNCH_INVALID,
                          "%s is %g; it must be positive, between 1e-100 and 1e100", names[i],
                          values[i]);
    if (config->horizon > TRIAL_LIMIT)
        return REFUSE(error, MATLUNCH_TOO_LARGE, "horizon is %" PRIu64 "; the limit is %" PRIu64,
                      config->horizon, TRIAL_LIMIT);
    if ((config->eta > 0) + (config->horizon > 0) + (config->budget > 0) > 1)
        return REFUSE(error, MATLUNCH_INVALID,
                      "eta, horizon and budget each set the learning rate; give only one");
    if (rule->ends_at_horizon && !config->horizon)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s needs horizon, the number of trials that it will play", rule->name);
    if (config->center == MATLUNCH_ON && config->space != MATLUNCH_REAL)
        return REFUSE(error, MATLUNCH_INVALID,
                      "center works in the real space only; leave it out, or use that space");
    return MATLUNCH_OK;
}

enum matlunch_status matlunch_resolve(struct matlunch_config *config, struct matlunch_error *error)
{
    const struct rule *rule = config->learner ? rule_named(config->learner) : NULL;
    if (!rule)
        return refuse_learner(config->learner, error);

    struct matlunch_config resolved = *config;
    resolved.learner = rule->name;
    if (!resolved.k)
        resolved.k = 1;
    if (rule->takes & TAKES_CENTER && resolved.center == MATLUNCH_DEFAULT) {
        bool centers = rule->centers_by_default && resolved.space == MATLUNCH_REAL;
        resolved.center = centers ? MATLUNCH_ON : MATLUNCH_OFF;
    }

    enum matlunch_status status = check_shape(&resolved, error);
    if (!status)
        status = check_taken(&resolved, rule, error);
    if (!status)
        status = check_values(&resolved, rule, error);
    if (!status && rule->check)
        status = rule->check(&resolved, error);
    if (!status)
        *config = resolved;
    return status;
}

const char *matlunch_comparator(const struct matlunch_config *config)
{
    const struct game *game = rule_named(config->learner)->game;
    return config->space == MATLUNCH_CLASSICAL ? game->classical_comparator : game->comparator;
}
