/* The read-only HTTP port: libmicrohttpd, driven by the loop. It never keeps the loop alive, so it
 * can go on answering /healthz until a stop is complete. */
#ifndef HTTP_HTTP_H
#define HTTP_HTTP_H

#include "daemon/http/site.h"

enum {
    HTTP_CONNECTIONS = 96, /* at most, on each port */
    MAX_HTTP_PORTS = 16,
};

/* The library serves one listening socket at a time. */
struct http_port {
    struct MHD_Daemon *daemon;
    uv_poll_t poll;
    uv_timer_t timer;
};

struct http {
    struct site site;
    struct task task;
    struct http_port ports[MAX_HTTP_PORTS];
    size_t port_count;
    TAILQ_HEAD(visitors, visitor) idle; /* least recently heard first */
    struct visitors waiting;            /* suspended until a view is ready */
    size_t count;                       /* of both */
    size_t waiting_count;
};

/* Each adds a port to `http`, which is zeroed at first, and logs the address in use or the cause of
 * its failure. An address beyond loopback is refused unless connections need a token. `host` must
 * outlive it. */
bool http_listen(struct http *http, const struct connections *connections, const char *host,
                 int port);
bool http_adopt(struct http *http, const struct connections *connections, const char *host,
                int listening_socket);

/* After the loop has ended, and before runtime_close. Accepts one that never started. */
void http_close(struct http *http);

#endif
