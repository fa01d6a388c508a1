#include "daemon/net/address.h"

#include "daemon/runtime/log.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

bool address_resolve(struct address *address, const char *host, int port)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int error = getaddrinfo(host, service, &hints, &found);
    if (error)
        return log_error("cannot find --host %s: %s; give an address such as 127.0.0.1", host,
                         gai_strerror(error));
    memcpy(address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool address_is_loopback(const struct address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

struct address_text address_text(const struct address *address)
{
    char host[80] = "?", port[8] = "?";
    getnameinfo(&address->any, sizeof *address, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    struct address_text result;
    snprintf(result.text, sizeof result.text,
             address->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return result;
}
