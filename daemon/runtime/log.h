/* One line a message, on standard error, with its priority if that is the journal.
 * Safe from any thread. */
#ifndef RUNTIME_LOG_H
#define RUNTIME_LOG_H

#include <stdbool.h>
#include <systemd/sd-daemon.h>

/* Returns false, so that a step of start-up can end in `return log_error(...)`. */
__attribute__((format(printf, 3, 4))) bool log_line(const char *priority, const char *label,
                                                    const char *format, ...);

#define log_info(...) log_line(SD_INFO, "", __VA_ARGS__)
#define log_warning(...) log_line(SD_WARNING, "warning: ", __VA_ARGS__)
#define log_error(...) log_line(SD_ERR, "error: ", __VA_ARGS__)

#endif
