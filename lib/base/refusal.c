#include "lib/base/refusal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void refusal_write(struct matlunch_error *error, const char *format, ...)
{
    if (!error)
        return;
    error->row = error->feature = MATLUNCH_NONE;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void refusal_append(struct matlunch_error *error, const char *text)
{
    if (!error)
        return;
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, "%s", text);
}
