#include "daemon/http/guard.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* The port is not checked, since a tunnel changes it. Only a browser can be misled by DNS, and a
 * browser always sends Host. */
bool guard_knows_host(struct MHD_Connection *connection, const char *own_name)
{
    const char *host = header(connection, MHD_HTTP_HEADER_HOST);
    char name[256];
    struct in6_addr address;
    if (!host)
        return true;
    if (sscanf(host, "[%255[^]]", name) == 1)
        return inet_pton(AF_INET6, name, &address) == 1;
    return sscanf(host, "%255[^:]", name) == 1 &&
           (inet_pton(AF_INET, name, &address) == 1 || strcasecmp(name, "localhost") == 0 ||
            strcasecmp(name, own_name) == 0);
}

bool guard_finds_token(struct MHD_Connection *connection, const struct token *token)
{
    static const char scheme[] = "Bearer ";
    const char *credentials = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (credentials && strncasecmp(credentials, scheme, strlen(scheme)) == 0)
        return token_admits(token, credentials + strlen(scheme));

    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(connection, &password);
    bool is_admitted = token_admits(token, password);
    MHD_free(user);
    MHD_free(password);
    return is_admitted;
}

bool guard_knows_user(struct MHD_Connection *connection, const struct local_users *users,
                      struct fault *fault)
{
    int descriptor =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    return local_users_admit(users, descriptor, fault);
}

bool guard_sees_foreign_page(struct MHD_Connection *connection)
{
    const char *site = header(connection, "Sec-Fetch-Site");
    return site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
}
