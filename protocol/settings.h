/* The settings in an `open`, and those of a session. The library has a row for each. */
#ifndef PROTOCOL_SETTINGS_H
#define PROTOCOL_SETTINGS_H

#include "protocol/model.h"

/* The value of a setting that is an array. */
struct numbers {
    struct numbers *next;
    const char *setting;
    size_t count;
    double values[];
};

struct settings {
    struct matlunch_config config; /* `learner` points to the library's own text */
    uint32_t given;                /* 1 << index for each of the library's rows */
    struct features *features;
    struct numbers *arrays; /* that `config` points into */
};

void settings_clear(struct settings *settings);
size_t settings_memory(const struct settings *settings);

/* Takes n from the features or an array, and refuses settings that disagree about it. */
bool settings_complete(struct settings *settings, struct fault *fault);

bool settings_include(const struct settings *settings, const char *name);

/* The name of the first setting that is given and is not one of these, or NULL. */
const char *settings_difference(const struct settings *settings,
                                const struct matlunch_config *config,
                                const struct features *features /* or NULL */);

/* An object of those that are in force. NULL without memory. */
json_t *settings_to_json(const struct matlunch_config *config);

/* The most bytes that arrays add to its text. */
size_t settings_text_bound(const struct matlunch_config *config);

#endif
