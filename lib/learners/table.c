#include "lib/learners/rules.h"

#include <string.h>

#define POINT_TO_RULE(name) &name##_rule,
static const struct rule *const rules[] = {EVERY_RULE(POINT_TO_RULE)};

enum {
    RULE_COUNT = sizeof rules / sizeof(const struct rule *)
};

const char *matlunch_learner_name(size_t index)
{
    return index < RULE_COUNT ? rules[index]->name : NULL;
}

const struct rule *rule_named(const char *name)
{
    /* A resolved configuration holds the rule's own pointer, and every trial comes this way. */
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (name == rules[i]->name)
            return rules[i];
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (strcmp(name, rules[i]->name) == 0)
            return rules[i];
    return NULL;
}
