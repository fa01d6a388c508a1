#include "protocol/fault.h"

#include "protocol/limits.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *fault_name(enum fault_code code)
{
    static const char *const names[FAULT_COUNT] = {
        [FAULT_NONE] = "none",
        [FAULT_BAD_JSON] = "bad_json",
        [FAULT_BAD_REQUEST] = "bad_request",
        [FAULT_NOT_FOUND] = "not_found",
        [FAULT_CONFLICT] = "conflict",
        [FAULT_TOO_LARGE] = "too_large",
        [FAULT_UNAUTHORIZED] = "unauthorized",
        [FAULT_STORAGE] = "storage",
        [FAULT_OVERLOADED] = "overloaded",
        [FAULT_NUMERICAL] = "numerical",
        [FAULT_OUTLIER] = "outlier",
    };
    return names[code];
}

bool refuse(struct fault *fault, enum fault_code code, const char *format, ...)
{
    *fault = (struct fault){.code = code, .row = MATLUNCH_NONE, .feature = MATLUNCH_NONE};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    return false;
}

bool refuse_for_memory(struct fault *fault)
{
    return refuse(fault, FAULT_OVERLOADED,
                  "no memory to spare for this request; try again, or raise --max-memory");
}

bool refuse_beyond_limit(struct fault *fault, const char *what, size_t bytes, size_t limit)
{
    return refuse(fault, FAULT_TOO_LARGE,
                  "this %s needs %.1f MiB, and --max-memory leaves %.1f MiB for it", what,
                  (double)bytes / (1 << 20), (double)limit / (1 << 20));
}

bool refuse_format(struct fault *fault, const char *what, uint32_t format)
{
    return refuse(fault, FAULT_BAD_REQUEST,
                  "the %s has format %u, and this release reads 1 to %d; upgrade matlunchd", what,
                  format, SNAPSHOT_FORMAT);
}

bool refuse_row(struct fault *fault, size_t row)
{
    fault->row = row;
    fault_prefix(fault, "row %zu: ", row);
    return false;
}

bool refuse_block(struct fault *fault, size_t fitting_rows)
{
    size_t used = strlen(fault->message);
    fault->fitting_rows = fitting_rows;
    if (fitting_rows > 0)
        snprintf(fault->message + used, sizeof fault->message - used,
                 "; send at most %zu rows at a time", fitting_rows);
    return false;
}

bool library_agrees(enum matlunch_status status, const struct matlunch_error *error,
                    struct fault *fault)
{
    static const enum fault_code codes[] = {
        [MATLUNCH_INVALID] = FAULT_BAD_REQUEST, [MATLUNCH_TOO_LARGE] = FAULT_TOO_LARGE,
        [MATLUNCH_NUMERICAL] = FAULT_NUMERICAL, [MATLUNCH_NO_MEMORY] = FAULT_OVERLOADED,
        [MATLUNCH_DAMAGED] = FAULT_BAD_REQUEST, [MATLUNCH_NEWER_FORMAT] = FAULT_BAD_REQUEST,
        [MATLUNCH_OUTLIER] = FAULT_OUTLIER,     [MATLUNCH_CONFLICT] = FAULT_CONFLICT,
        [MATLUNCH_NOT_FOUND] = FAULT_NOT_FOUND,
    };
    return status == MATLUNCH_OK || refuse(fault, codes[status], "%s", error->message);
}

void fault_prefix(struct fault *fault, const char *format, ...)
{
    char rest[sizeof fault->message];
    memcpy(rest, fault->message, sizeof rest);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    size_t used = strlen(fault->message), kept = strnlen(rest, sizeof rest - 1 - used);
    memcpy(fault->message + used, rest, kept);
    fault->message[used + kept] = '\0';
}

void fault_list(struct fault *fault, const char *word)
{
    size_t used = strlen(fault->message);
    bool is_first = used > 0 && fault->message[used - 1] == ' ';
    snprintf(fault->message + used, sizeof fault->message - used, "%s%s", is_first ? "" : ", ",
             word);
}
