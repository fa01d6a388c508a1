/* What systemd hands over and expects to hear. Under no supervisor, all of this does nothing. */
#ifndef DAEMON_SUPERVISOR_H
#define DAEMON_SUPERVISOR_H

#include "daemon/net/listener.h"

/* The socket that was handed over under the name "http", or -1. The next two leave it out. */
int supervisor_http_socket(void);

bool supervisor_has_sockets(void);

/* Serves every socket that was handed over. Logs the cause of a failure. */
bool supervisor_adopt_sockets(struct listeners *listeners);

/* The path of the credential matlunch.token, or NULL if there is none. Static text. */
const char *supervisor_token_file(void);

/* Announces readiness, then feeds the watchdog for as long as the loop turns. */
void supervisor_tell_ready(uv_loop_t *loop, uv_timer_t *watchdog);
void supervisor_tell_stopping(void);

#endif
