#include "daemon/runtime/log.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 0))) static void write_line(const char *label, const char *format,
                                                             va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    /* A path or a name must not be able to start a line of its own. */
    for (unsigned char *byte = (unsigned char *)text; *byte; byte++)
        if (*byte < 0x20 || *byte == 0x7f)
            *byte = ' ';
    fprintf(stderr, "matlunchd: %s%s\n", label, text);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("warning: ", format, arguments);
    va_end(arguments);
}

bool log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("error: ", format, arguments);
    va_end(arguments);
    return false;
}
