/* Resolving a configuration, and what one implies. */
#include "lib/api/settings.h"
#include "lib/api/types.h"
#include "lib/base/report.h"

enum {
    MATRIX_DIMENSION_LIMIT = 32000, /* LAPACK counts a workspace of 2n^2 in an int */
    QUOTED_NAME_LIMIT = 32,
};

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
    return types_list(error, ANY_SPACE, NULL);
}

static enum matlunch_status check_shape(const struct matlunch_config *config, size_t least_n,
                                        struct matlunch_error *error)
{
    if (config->n < least_n)
        return REFUSE(error, MATLUNCH_INVALID, "n is %zu; it must be at least %zu", config->n,
                      least_n);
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

enum matlunch_status matlunch_resolve(struct matlunch_config *config, struct matlunch_error *error)
{
    const struct learner_type *type = config->learner ? type_named(config->learner) : NULL;
    if (!type)
        return refuse_learner(config->learner, error);

    struct matlunch_config resolved = *config;
    resolved.learner = type->name;
    if (!resolved.k)
        resolved.k = 1;
    if (resolved.space == MATLUNCH_REAL)
        resolved.space = __builtin_ctz(type->spaces);
    enum matlunch_status status = check_shape(&resolved, type->family->least_n, error);
    if (!status)
        status = settings_check(type, &resolved, error);
    if (!status)
        status = type->family->resolve(type, &resolved, error);
    if (!status)
        *config = resolved;
    return status;
}

static struct traits traits_of(const struct matlunch_config *config)
{
    const struct learner_type *type = type_named(config->learner);
    return type->family->traits(type, config);
}

const char *matlunch_comparator(const struct matlunch_config *config)
{
    return traits_of(config).comparator;
}

enum matlunch_field matlunch_default_field(const struct matlunch_config *config)
{
    return traits_of(config).default_field;
}

bool matlunch_takes(const struct matlunch_config *config, enum matlunch_trial_kind kind)
{
    return (unsigned)kind <= MATLUNCH_MATRIX && traits_of(config).trials & 1U << kind;
}

bool matlunch_takes_labels(const struct matlunch_config *config)
{
    return traits_of(config).takes_labels;
}

bool matlunch_takes_absences(const struct matlunch_config *config)
{
    return traits_of(config).takes_absences;
}

enum matlunch_status matlunch_field_shape(const struct matlunch_config *config,
                                          enum matlunch_field field, struct matlunch_shape *shape,
                                          struct matlunch_error *error)
{
    return field_shape(type_named(config->learner), config, field, shape, error);
}

bool matlunch_takes_blocks(const struct matlunch_config *config)
{
    return traits_of(config).takes_blocks;
}

enum matlunch_status matlunch_block_shape(const struct matlunch_config *config,
                                          enum matlunch_field field, size_t rows,
                                          struct matlunch_shape *shape,
                                          struct matlunch_error *error)
{
    enum matlunch_status status = matlunch_field_shape(config, field, shape, error);
    if (status || !rows || !matlunch_field_info(field)->of_trial)
        return status;
    shape->extent[1] = shape->extent[0];
    shape->extent[0] = rows;
    shape->rank++;
    shape->doubles *= rows;
    return MATLUNCH_OK;
}

size_t matlunch_memory_bound(const struct matlunch_config *config)
{
    const struct learner_type *type = type_named(config->learner);
    return sizeof(struct matlunch) + settings_scale_bound(config) +
           type->family->memory_bound(type, config);
}

double matlunch_work_bound(const struct matlunch_config *config)
{
    const struct learner_type *type = type_named(config->learner);
    return type->family->work_bound(type, config);
}
