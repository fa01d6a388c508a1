#include "daemon/runtime/log.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* The variable alone proves nothing: it is inherited even where standard error is redirected. */
static bool writes_to_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    if (!journal || fstat(STDERR_FILENO, &status) != 0)
        return false;
    char ours[48];
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(journal, ours) == 0;
}

__attribute__((format(printf, 3, 0))) static void
write_line(const char *priority, const char *label, const char *format, va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    /* A path or a name must not be able to start a line of its own. */
    for (unsigned char *byte = (unsigned char *)text; *byte; byte++)
        if (*byte < 0x20 || *byte == 0x7f)
            *byte = ' ';
    fprintf(stderr, "%s%s%s\n", writes_to_journal() ? priority : "matlunchd: ", label, text);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(SD_INFO, "", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(SD_WARNING, "warning: ", format, arguments);
    va_end(arguments);
}

bool log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(SD_ERR, "error: ", format, arguments);
    va_end(arguments);
    return false;
}
