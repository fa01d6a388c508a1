/* What systemd hands over and expects to hear. Under no supervisor, all of this does nothing. */
#ifndef DAEMON_SUPERVISOR_H
#define DAEMON_SUPERVISOR_H

#include <stdbool.h>
#include <uv.h>

enum socket_use {
    SOCKET_FOR_PROTOCOL,
    SOCKET_FOR_HTTP, /* handed over under the name "http", which several may share */
};

/* The descriptor of the index-th socket that was handed over for this use, or -1 past the last. */
int supervisor_socket(enum socket_use use, size_t index);

/* The path of the credential matlunch.token, or NULL if there is none. Static text. */
const char *supervisor_token_file(void);

/* Announces readiness, then feeds the watchdog for as long as the loop turns. */
void supervisor_tell_ready(uv_loop_t *loop, uv_timer_t *watchdog);
void supervisor_tell_stopping(void);

#endif
