/* JSON: parsing it, building it and printing it, when any allocation may fail. */
#ifndef PROTOCOL_TEXT_H
#define PROTOCOL_TEXT_H

#include "protocol/fault.h"

#include <jansson.h>
#include <math.h>

/* The object that a line holds, or NULL with a fault. jansson's parser cannot recover from a failed
 * allocation, so one ends the process, with a line on standard error. */
json_t *object_from_text(const char *text, size_t size, struct fault *fault);

/* Compact, with any further flags of json_dumps. The caller frees it. NULL without memory. */
char *object_to_text(const json_t *object, size_t flags);

/* These take over the value. Without memory the container becomes NULL, and stays so in later
 * calls. */
void object_put(json_t **object, const char *name, json_t *value);
void array_push(json_t **array, json_t *value);

/* Takes 3 and 3.0 alike, as JSON does, but no real that may have been rounded. */
static inline bool integer_from_json(const json_t *json, int64_t *value)
{
    if (json_is_integer(json)) {
        *value = json_integer_value(json);
        return true;
    }
    double real = json_real_value(json);
    if (!json_is_real(json) || real != trunc(real) || fabs(real) >= 0x1p53)
        return false;
    *value = (int64_t)real;
    return true;
}

static inline json_t *count_to_json(uint64_t count)
{
    return json_integer((json_int_t)count);
}

/* A number, or null for NaN. */
static inline json_t *number_to_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

#endif
