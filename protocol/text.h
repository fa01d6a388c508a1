/* JSON to and from text. When an allocation fails, jansson may drop a byte of a number or a name
 * and report success, so the failures are watched for here. */
#ifndef PROTOCOL_TEXT_H
#define PROTOCOL_TEXT_H

#include "protocol/fault.h"

#include <jansson.h>

/* The object that a line holds, or NULL with a fault. */
json_t *object_from_text(const char *text, size_t size, struct fault *fault);

/* Compact, with any further flags of json_dumps. The caller frees it. NULL without memory. */
char *object_to_text(const json_t *object, size_t flags);

#endif
