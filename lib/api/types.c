#include "lib/api/types.h"

#include "lib/blend/blend.h"
#include "lib/learners/rules.h"
#include "lib/monitor/monitor.h"

#include <string.h>

#define TYPE_OF_RULE(name) &name##_rule.type,
static const struct learner_type *const types[] = {
    EVERY_RULE(TYPE_OF_RULE) /* and those of other families: */
        & monitor_type,
    &blend_type,
};

enum {
    TYPE_COUNT = sizeof types / sizeof(const struct learner_type *)
};

const struct learner_type *type_at(size_t index)
{
    return index < TYPE_COUNT ? types[index] : NULL;
}

const char *matlunch_learner_name(size_t index)
{
    return index < TYPE_COUNT ? types[index]->name : NULL;
}

const struct learner_type *type_named(const char *name)
{
    /* A resolved configuration holds the type's own pointer, and every request comes this way. */
    for (size_t i = 0; i < TYPE_COUNT; i++)
        if (name == types[i]->name)
            return types[i];
    for (size_t i = 0; i < TYPE_COUNT; i++)
        if (strcmp(name, types[i]->name) == 0)
            return types[i];
    return NULL;
}

enum matlunch_status types_list(struct matlunch_error *error, unsigned spaces, const char *setting)
{
    const char *separator = "";
    for (size_t i = 0; i < TYPE_COUNT; i++) {
        if (!(types[i]->spaces & spaces) || (setting && !type_takes(types[i], setting)))
            continue;
        refusal_append(error, separator);
        refusal_append(error, types[i]->name);
        separator = ", ";
    }
    return MATLUNCH_INVALID;
}
