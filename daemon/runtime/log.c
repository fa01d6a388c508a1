#include "daemon/runtime/log.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unictype.h>
#include <unistd.h>
#include <unistr.h>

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

/* A path or a name must not start a line of its own, steer a terminal or reverse the text after
 * it. So each control, format or separator character, and each broken sequence, becomes a space. */
static void blank_controls(char *text)
{
    const uint32_t unsafe = UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf | UC_CATEGORY_MASK_Z;
    const char *from = text, *end = strchr(text, '\0');
    for (int size; from < end; from += size) {
        ucs4_t character;
        size = u8_mbtouc(&character, (const uint8_t *)from, (size_t)(end - from));
        if (character == 0xfffd || uc_is_general_category_withtable(character, unsafe))
            *text++ = ' ';
        else
            text = (char *)memmove(text, from, (size_t)size) + size;
    }
    *text = '\0';
}

bool log_line(const char *priority, const char *label, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    blank_controls(text);
    fprintf(stderr, "%s%s%s\n", writes_to_journal() ? priority : "matlunchd: ", label, text);
    return false;
}
