#include "lib/api/settings.h"

#include "lib/api/types.h"

#include <inttypes.h>
#include <string.h>

static const char *space_name(size_t index)
{
    static const char *const names[] = {"real", "complex", "classical"};
    return index <= MATLUNCH_CLASSICAL ? names[index] : NULL;
}

#define SETTING(member, ...)                                                                       \
    {#member, __VA_ARGS__}, offsetof(struct matlunch_config, member),                              \
        sizeof(struct matlunch_config){0}.member

/* A setting that is not common is taken by the learners that name it in their type. */
static const struct setting {
    struct matlunch_setting public;
    size_t offset, size;
    bool is_common;
    const char *needs; /* another setting, whose takers take this one too */
    uint64_t most;     /* for an integer, if not 0 */
} settings[] = {
    {SETTING(learner, MATLUNCH_NAME, .choice = matlunch_learner_name), .is_common = true},
    {SETTING(space, MATLUNCH_NAME, .choice = space_name), .is_common = true},
    {SETTING(n, MATLUNCH_INTEGER, .least = 1), .is_common = true},
    {SETTING(k, MATLUNCH_INTEGER, .least = 1), .is_common = true},
    {SETTING(seed, .type = MATLUNCH_INTEGER), .is_common = true},
    {SETTING(eta, .type = MATLUNCH_NUMBER), .is_common = false},
    {SETTING(horizon, MATLUNCH_INTEGER, .least = 1), .most = TRIAL_LIMIT},
    {SETTING(budget, .type = MATLUNCH_NUMBER), .is_common = false},
    {SETTING(half_life, .type = MATLUNCH_NUMBER), .is_common = false},
    {SETTING(center, .type = MATLUNCH_BOOLEAN), .is_common = false},
    {SETTING(baseline, MATLUNCH_INTEGER, .least = 1), .most = TRIAL_LIMIT},
    {SETTING(false_alarms, .type = MATLUNCH_NUMBER), .is_common = false},
    {SETTING(adapt, .type = MATLUNCH_BOOLEAN), .is_common = false},
    {SETTING(quantile, .type = MATLUNCH_NUMBER), .is_common = false},
    {SETTING(scale, .type = MATLUNCH_NUMBERS), .needs = "center"},
};

enum {
    LEARNER_ROW,
    SETTING_COUNT = sizeof settings / sizeof *settings,
};

const struct matlunch_setting *matlunch_setting(size_t index)
{
    return index < SETTING_COUNT ? &settings[index].public : NULL;
}

/* Finds the choice that is these `size` bytes. */
static bool find_choice(const struct matlunch_setting *setting, const char *text, size_t size,
                        uint64_t *index)
{
    for (*index = 0; setting->choice(*index); ++*index)
        if (strlen(setting->choice(*index)) == size && !memcmp(setting->choice(*index), text, size))
            return true;
    return false;
}

/* The part of `value` that a member of this type is copied to and from. A narrower integer is its
 * first bytes, since the host is little-endian. */
static void *part_of(struct matlunch_value *value, enum matlunch_setting_type type)
{
    if (type == MATLUNCH_NUMBERS)
        return &value->numbers;
    return type == MATLUNCH_NUMBER ? (void *)&value->number : &value->integer;
}

bool matlunch_setting_get(const struct matlunch_config *config, size_t index,
                          struct matlunch_value *value)
{
    const struct setting *row = &settings[index];
    *value = (struct matlunch_value){0};
    if (index == LEARNER_ROW)
        return config->learner &&
               find_choice(&row->public, config->learner, strlen(config->learner), &value->integer);
    memcpy(part_of(value, row->public.type), (const char *)config + row->offset, row->size);
    switch (row->public.type) {
    case MATLUNCH_NUMBER:
        return value->number != 0;
    case MATLUNCH_NUMBERS:
        return value->numbers;
    case MATLUNCH_BOOLEAN:
        value->integer -= MATLUNCH_OFF;
        return value->integer + MATLUNCH_OFF != MATLUNCH_DEFAULT;
    default:
        return value->integer >= row->public.least;
    }
}

void matlunch_setting_set(struct matlunch_config *config, size_t index, struct matlunch_value value)
{
    const struct setting *row = &settings[index];
    if (row->public.type == MATLUNCH_BOOLEAN)
        value.integer = value.integer ? MATLUNCH_ON : MATLUNCH_OFF;
    if (row->size < sizeof value.integer && value.integer > UINT32_MAX)
        value.integer = UINT32_MAX; /* which is past every limit */
    if (index == LEARNER_ROW)
        config->learner = matlunch_learner_name(value.integer);
    else
        memcpy((char *)config + row->offset, part_of(&value, row->public.type), row->size);
}

/* The bytes of any value but a name. */
static const void *bytes_of(const struct matlunch_setting *setting,
                            const struct matlunch_value *value, size_t n, size_t *size)
{
    *size = (setting->type == MATLUNCH_NUMBERS ? n : 1) * sizeof(double);
    if (setting->type == MATLUNCH_NUMBERS)
        return value->numbers;
    return setting->type == MATLUNCH_NUMBER ? (const void *)&value->number : &value->integer;
}

static enum matlunch_status check_value(const struct setting *setting, struct matlunch_value value,
                                        size_t n, struct matlunch_error *error)
{
    const char *name = setting->public.name;
    enum matlunch_setting_type type = setting->public.type;
    if (type == MATLUNCH_BOOLEAN && value.integer > 1)
        return REFUSE(error, MATLUNCH_INVALID, "%s must be true or false", name);
    size_t size;
    const char *bytes = bytes_of(&setting->public, &value, n, &size);
    for (size_t at = 0; (type == MATLUNCH_NUMBER || type == MATLUNCH_NUMBERS) && at < size;
         at += sizeof(double)) {
        double number;
        memcpy(&number, bytes + at, sizeof number); /* saved numbers are not aligned */
        if (!(number >= 1 / INPUT_LIMIT && number <= INPUT_LIMIT))
            return REFUSE(error, MATLUNCH_INVALID,
                          "%s%s is %g; it must be positive, between 1e-100 and 1e100",
                          type == MATLUNCH_NUMBERS ? "an entry of " : "", name, number);
    }
    if (setting->most && value.integer > setting->most)
        return REFUSE(error, MATLUNCH_TOO_LARGE, "%s is %" PRIu64 "; the limit is %" PRIu64, name,
                      value.integer, setting->most);
    return MATLUNCH_OK;
}

enum matlunch_status settings_check(const struct learner_type *type,
                                    const struct matlunch_config *config,
                                    struct matlunch_error *error)
{
    if (!space_name(config->space))
        return REFUSE(error, MATLUNCH_INVALID, "space must be real, complex or classical");
    if (!(type->spaces & 1U << config->space)) {
        refusal_write(error, "%s does not take space %s; leave it out, or use one of ", type->name,
                      space_name(config->space));
        return types_list(error, 1U << config->space, NULL);
    }
    enum matlunch_status status = MATLUNCH_OK;
    for (size_t i = 0; i < SETTING_COUNT && !status; i++) {
        struct matlunch_value value;
        const char *name = settings[i].public.name;
        if (settings[i].is_common || !matlunch_setting_get(config, i, &value))
            continue;
        const char *listed = settings[i].needs ? settings[i].needs : name;
        if (!type_takes(type, listed)) {
            refusal_write(error, "%s does not take %s; leave it out, or use one of ", type->name,
                          name);
            return types_list(error, ANY_SPACE, listed);
        }
        status = check_value(&settings[i], value, config->n, error);
    }
    return status;
}

void settings_save(const struct matlunch_config *config, struct writer *writer)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct matlunch_setting *setting = &settings[i].public;
        struct matlunch_value value;
        if (!matlunch_setting_get(config, i, &value))
            continue;
        if (setting->type == MATLUNCH_NAME) {
            const char *choice = setting->choice(value.integer);
            writer_put(writer, setting->name, choice, strlen(choice));
        } else {
            size_t size;
            const void *bytes = bytes_of(setting, &value, config->n, &size);
            writer_put(writer, setting->name, bytes, size);
        }
    }
}

enum matlunch_status settings_load(struct sections *saved, struct matlunch_config *config,
                                   struct matlunch_error *error)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct matlunch_setting *setting = &settings[i].public;
        const struct section *section = sections_take(saved, setting->name);
        if (!section)
            continue;
        struct matlunch_value value = {.numbers = (const void *)section->bytes};
        if (setting->type != MATLUNCH_NAME) {
            size_t size;
            bytes_of(setting, &value, config->n, &size);
            if (section->size != size || !size)
                return refuse_state(error, "a setting has the wrong size");
            memcpy(&value.integer, section->bytes, sizeof value.integer);
            memcpy(&value.number, section->bytes, sizeof value.number);
        } else if (!find_choice(setting, section->bytes, section->size, &value.integer)) {
            return REFUSE(error, MATLUNCH_NEWER_FORMAT,
                          "the saved state's %s is newer than this release; use a later release",
                          setting->name);
        }
        matlunch_setting_set(config, i, value);
    }
    return MATLUNCH_OK;
}
