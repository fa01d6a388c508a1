/* Names that users choose: of sessions, and of a session's features. */
#ifndef PROTOCOL_NAMES_H
#define PROTOCOL_NAMES_H

#include "protocol/fault.h"

#include <jansson.h>

/* Whether `json` is a string of 1 to MAX_NAME bytes without control characters. */
bool name_is_valid(const json_t *json);

/* Distinct names for the coordinates of x. Never changed once made. */
struct features {
    size_t count;
    size_t text_size;
    char *text;     /* every name in order, each ended by a NUL */
    char **names;   /* into text, in order */
    size_t *sorted; /* indices, in byte order of name */
};

/* `member` names the array in a refusal. An empty array gives NULL. */
bool features_from_json(const json_t *array, const char *member, struct features **features,
                        struct fault *fault);
bool features_from_text(const char *text, size_t size, struct features **features,
                        struct fault *fault);
bool features_copy(const struct features *from /* or NULL */, struct features **copy,
                   struct fault *fault);
void features_free(struct features *features);

json_t *features_to_json(const struct features *features);

/* Its name, or its index if `features` is NULL. */
json_t *feature_to_json(const struct features *features, size_t index);

bool features_equal(const struct features *given, const struct features *own /* or NULL */);
bool features_find(const struct features *features, const char *name, size_t *index);

/* For `count` names that take `text_size` bytes: what they hold, and their most bytes as JSON. */
size_t features_memory(size_t count, size_t text_size);
size_t features_json_bound(size_t count, size_t text_size);

/* 0 for NULL. */
size_t features_memory_of(const struct features *features);

#endif
