/* An IPv4 or IPv6 address with its port. */
#ifndef NET_ADDRESS_H
#define NET_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
};

struct address_text {
    char text[96];
};

/* Takes the host's first address. Blocks, and logs the cause of a failure. */
bool address_resolve(struct address *address, const char *host, int port);

bool address_is_loopback(const struct address *address);

/* "127.0.0.1:7070" or "[::1]:7070". */
struct address_text address_text(const struct address *address);

#endif
