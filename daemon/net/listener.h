/* The sockets that the daemon listens on. */
#ifndef NET_LISTENER_H
#define NET_LISTENER_H

#include "daemon/net/connection.h"

struct listeners {
    struct connections *connections;
    SLIST_HEAD(, listener) all;
    uv_timer_t retry; /* runs while there is no memory for a connection */
};

void listeners_init(struct listeners *listeners, struct connections *connections);

/* Each logs the address in use, or the cause of its failure. An address beyond loopback is refused
 * unless connections need a token. */
bool listen_on_port(struct listeners *listeners, const char *host, int port);
bool listen_on_path(struct listeners *listeners, const char *path);
bool listen_on_inherited(struct listeners *listeners, int descriptor);

/* The loop must run once more, to free them. */
void listeners_close(struct listeners *listeners);

#endif
