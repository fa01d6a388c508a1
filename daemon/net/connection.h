/* Clients' sockets: accepting them, moving their bytes, and closing them without losing a reply. */
#ifndef NET_CONNECTION_H
#define NET_CONNECTION_H

#include "daemon/net/address.h"
#include "daemon/net/intake.h"
#include "daemon/session/table.h"

/* Connections past the limit that may be open at once, just to be told so. */
enum {
    SPARE_CONNECTIONS = 32
};

struct connections {
    struct sessions *sessions;
    struct access_policy policy;
    struct address tcp_address; /* of the first TCP listener, as bound; family 0 if none */
    char socket_path[108 + 1];  /* of the first Unix listener that has a path, or empty */
    size_t limit;
    size_t count;                 /* of open sockets */
    TAILQ_HEAD(, connection) all; /* oldest first */
    bool is_stopping;
    uv_timer_t clock;
};

void connections_init(struct connections *connections, struct sessions *sessions,
                      const struct access_policy *policy, size_t limit);

/* Accepts the connection that is waiting on a listener. False without memory: it still waits. */
bool connections_accept(struct connections *connections, uv_stream_t *listener);

/* Reads no more. Each connection closes once its calls are answered. */
void connections_stop(struct connections *connections);

#endif
