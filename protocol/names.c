#include "protocol/names.h"

#include "protocol/limits.h"
#include "protocol/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* C0, DEL and C1. jansson has checked that the text is UTF-8. */
static bool begins_with_control(const unsigned char *text)
{
    return text[0] < 0x20 || text[0] == 0x7f || (text[0] == 0xc2 && text[1] < 0xa0);
}

bool name_is_valid(const json_t *json)
{
    const unsigned char *text = (const unsigned char *)json_string_value(json);
    size_t size = json_string_length(json);
    if (!text || size == 0 || size > MAX_NAME)
        return false;
    for (size_t i = 0; i < size; i++)
        if (begins_with_control(text + i))
            return false;
    return true;
}

static int compare_by_name(const void *left, const void *right, void *names)
{
    char **name = names;
    return strcmp(name[*(const size_t *)left], name[*(const size_t *)right]);
}

static bool index_names(struct features *features, const char *member, struct fault *fault)
{
    for (size_t i = 0; i < features->count; i++)
        features->sorted[i] = i;
    qsort_r(features->sorted, features->count, sizeof *features->sorted, compare_by_name,
            features->names);
    for (size_t i = 1; i < features->count; i++) {
        const char *name = features->names[features->sorted[i]];
        if (strcmp(name, features->names[features->sorted[i - 1]]) == 0)
            return refuse(fault, FAULT_BAD_REQUEST, "%s names \"%s\" twice", member, name);
    }
    return true;
}

static struct features *features_new(size_t count, size_t text_size)
{
    struct features *features = malloc(features_memory(count, text_size));
    if (!features)
        return NULL;
    features->count = count;
    features->text_size = text_size;
    features->names = (char **)(features + 1);
    features->sorted = (size_t *)(features->names + count);
    features->text = (char *)(features->sorted + count);
    return features;
}

bool features_from_json(const json_t *array, const char *member, struct features **result,
                        struct fault *fault)
{
    size_t count = json_array_size(array), text_size = 0;
    if (count == 0)
        return json_is_array(array) ||
               refuse(fault, FAULT_BAD_REQUEST, "%s must be an array of names", member);
    for (size_t i = 0; i < count; i++) {
        if (!name_is_valid(json_array_get(array, i)))
            return refuse(fault, FAULT_BAD_REQUEST,
                          "%s[%zu] must be a string of 1 to %d bytes without control "
                          "characters",
                          member, i, MAX_NAME);
        text_size += json_string_length(json_array_get(array, i)) + 1;
    }

    struct features *features = features_new(count, text_size);
    if (!features)
        return refuse_for_memory(fault);
    char *next = features->text;
    for (size_t i = 0; i < count; i++) {
        features->names[i] = next;
        next = stpcpy(next, json_string_value(json_array_get(array, i))) + 1;
    }
    if (!index_names(features, member, fault)) {
        features_free(features);
        return false;
    }
    *result = features;
    return true;
}

/* By way of JSON, so that stored names pass the same checks as sent ones. */
bool features_from_text(const char *text, size_t size, struct features **features,
                        struct fault *fault)
{
    errno = 0;
    json_t *array = json_array();
    bool is_text = size > 0 && text[size - 1] == '\0';
    for (size_t at = 0; is_text && at < size; at += strlen(text + at) + 1)
        is_text = json_array_size(array) < MAX_CLASSICAL_DIMENSION &&
                  json_array_append_new(array, json_string(text + at)) == 0;
    bool ok = is_text && features_from_json(array, "features", features, fault);
    if (!is_text && errno == ENOMEM)
        refuse_for_memory(fault);
    else if (!is_text)
        refuse(fault, FAULT_BAD_REQUEST, "the feature names are not readable");
    json_decref(array);
    return ok;
}

bool features_copy(const struct features *from, struct features **copy, struct fault *fault)
{
    return !from || features_from_text(from->text, from->text_size, copy, fault);
}

void features_free(struct features *features)
{
    free(features);
}

json_t *features_to_json(const struct features *features)
{
    json_t *array = json_array();
    for (size_t i = 0; i < features->count; i++)
        array_push(&array, json_string_nocheck(features->names[i]));
    return array;
}

json_t *feature_to_json(const struct features *features, size_t index)
{
    return features ? json_string_nocheck(features->names[index]) : count_to_json(index);
}

bool features_equal(const struct features *given, const struct features *own)
{
    return own && given->text_size == own->text_size &&
           memcmp(given->text, own->text, own->text_size) == 0;
}

bool features_find(const struct features *features, const char *name, size_t *index)
{
    size_t low = 0, high = features->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(name, features->names[features->sorted[middle]]);
        if (order == 0) {
            *index = features->sorted[middle];
            return true;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

size_t features_memory(size_t count, size_t text_size)
{
    return sizeof(struct features) + count * (sizeof(char *) + sizeof(size_t)) + text_size;
}

size_t features_memory_of(const struct features *features)
{
    return features ? features_memory(features->count, features->text_size) : 0;
}

/* Every byte may need a backslash; two quotes and a comma stand in for each NUL. */
size_t features_json_bound(size_t count, size_t text_size)
{
    return 2 * text_size + count;
}
