/* One line a message, on standard error, with its priority if that is the journal.
 * Safe from any thread. */
#ifndef RUNTIME_LOG_H
#define RUNTIME_LOG_H

#include <stdbool.h>

__attribute__((format(printf, 1, 2))) void log_info(const char *format, ...);
__attribute__((format(printf, 1, 2))) void log_warning(const char *format, ...);

/* Returns false, so that a step of start-up can end in `return log_error(...)`. */
__attribute__((format(printf, 1, 2))) bool log_error(const char *format, ...);

#endif
