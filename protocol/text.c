#include "protocol/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local bool is_parsing, has_run_out;

static void *allocate(size_t size)
{
    void *block = malloc(size);
    if (!block && is_parsing) {
        fputs("matlunchd: error: out of memory while parsing a request; stopping\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    has_run_out |= !block;
    return block;
}

__attribute__((constructor)) static void watch_allocations(void)
{
    json_set_alloc_funcs(allocate, free);
}

json_t *object_from_text(const char *text, size_t size, struct fault *fault)
{
    /* jansson skips a NUL that follows a number. */
    if (memchr(text, '\0', size)) {
        refuse(fault, FAULT_BAD_JSON, "the line holds a NUL byte");
        return NULL;
    }
    is_parsing = true;
    json_error_t error;
    json_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    /* JavaScript writes 1e20 as an integer, which is too long for jansson's. */
    if (!json && json_error_code(&error) == json_error_numeric_overflow)
        json = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    is_parsing = false;

    if (json_is_object(json))
        return json;
    if (json)
        refuse(fault, FAULT_BAD_JSON, "a request is a JSON object, not an array");
    else
        refuse(fault, FAULT_BAD_JSON, "the line is not a JSON object: %s, at byte %d", error.text,
               error.position);
    json_decref(json);
    return NULL;
}

/* When an allocation fails, json_dumps may leave out a name and still report success. */
char *object_to_text(const json_t *object, size_t flags)
{
    has_run_out = false;
    char *text = json_dumps(object, JSON_COMPACT | flags);
    if (!has_run_out)
        return text;
    free(text);
    return NULL;
}

void object_put(json_t **object, const char *name, json_t *value)
{
    if (json_object_set_new_nocheck(*object, name, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

void array_push(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}
