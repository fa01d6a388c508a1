#include "protocol/settings.h"

#include "protocol/fields.h"
#include "protocol/text.h"

#include <stdlib.h>
#include <string.h>

void settings_clear(struct settings *settings)
{
    features_free(settings->features);
    for (struct numbers *array = settings->arrays, *next; array; array = next) {
        next = array->next;
        free(array);
    }
}

size_t settings_memory(const struct settings *settings)
{
    size_t bytes = features_memory_of(settings->features);
    for (const struct numbers *array = settings->arrays; array; array = array->next)
        bytes += sizeof *array + array->count * sizeof(double);
    return bytes;
}

static bool agree_on_n(struct settings *settings, const char *setting, size_t count,
                       const char *items, struct fault *fault)
{
    if (settings->config.n && settings->config.n != count)
        return refuse(fault, FAULT_BAD_REQUEST, "n is %zu, but %s has %zu %s", settings->config.n,
                      setting, count, items);
    settings->config.n = count;
    return true;
}

bool settings_complete(struct settings *settings, struct fault *fault)
{
    bool ok = !settings->features ||
              agree_on_n(settings, "features", settings->features->count, "names", fault);
    for (const struct numbers *array = settings->arrays; ok && array; array = array->next)
        ok = agree_on_n(settings, array->setting, array->count, "numbers", fault);
    return ok;
}

bool settings_include(const struct settings *settings, const char *name)
{
    for (size_t i = 0; matlunch_setting(i); i++)
        if (strcmp(name, matlunch_setting(i)->name) == 0)
            return settings->given >> i & 1;
    return false;
}

/* Zero if it is not in force, so that `false` agrees with a learner that has no such switch. */
static struct matlunch_value value_of(const struct matlunch_config *config, size_t index)
{
    struct matlunch_value value = {0};
    return matlunch_setting_get(config, index, &value) ? value : (struct matlunch_value){0};
}

static bool values_equal(const struct matlunch_config *a, const struct matlunch_config *b,
                         size_t index)
{
    struct matlunch_value one = value_of(a, index), other = value_of(b, index);
    if (one.numbers)
        return other.numbers && a->n == b->n &&
               memcmp(one.numbers, other.numbers, a->n * sizeof(double)) == 0;
    return one.integer == other.integer && one.number == other.number;
}

const char *settings_difference(const struct settings *settings,
                                const struct matlunch_config *config,
                                const struct features *features)
{
    for (size_t i = 0; matlunch_setting(i); i++)
        if ((settings->given >> i & 1) && !values_equal(&settings->config, config, i))
            return matlunch_setting(i)->name;
    return settings->features && !features_equal(settings->features, features) ? "features" : NULL;
}

static struct matlunch_shape array_shape(size_t n)
{
    return (struct matlunch_shape){.rank = 1, .extent = {n}, .doubles = n};
}

static json_t *value_to_json(const struct matlunch_setting *setting, struct matlunch_value value,
                             const struct matlunch_shape *shape)
{
    switch (setting->type) {
    case MATLUNCH_NAME:
        return json_string(setting->choice(value.integer));
    case MATLUNCH_INTEGER:
        return count_to_json(value.integer);
    case MATLUNCH_BOOLEAN:
        return json_boolean(value.integer);
    case MATLUNCH_NUMBERS:
        return array_to_json(value.numbers, shape);
    default:
        return json_real(value.number);
    }
}

json_t *settings_to_json(const struct matlunch_config *config)
{
    json_t *object = json_object();
    struct matlunch_shape shape = array_shape(config->n);
    struct matlunch_value value;
    for (size_t i = 0; matlunch_setting(i); i++)
        if (matlunch_setting_get(config, i, &value))
            object_put(&object, matlunch_setting(i)->name,
                       value_to_json(matlunch_setting(i), value, &shape));
    return object;
}

/* matlunch_peek leaves arrays out, so each is counted. Only the matrix spaces have any. */
size_t settings_text_bound(const struct matlunch_config *config)
{
    struct matlunch_shape shape = array_shape(config->n);
    size_t bytes = 0;
    for (size_t i = 0; config->space != MATLUNCH_CLASSICAL && matlunch_setting(i); i++)
        bytes += matlunch_setting(i)->type == MATLUNCH_NUMBERS ? array_text_bound(&shape) : 0;
    return bytes;
}
