#ifndef PROTOCOL_INTEGER_H
#define PROTOCOL_INTEGER_H

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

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

#endif
