/* Who sent a request. */
#ifndef HTTP_GUARD_H
#define HTTP_GUARD_H

#include "daemon/net/local_users.h"
#include "daemon/net/token.h"

#include <microhttpd.h>

/* Whether Host is one that a stranger's DNS cannot point here: an address, localhost or `own_name`.
 */
bool guard_knows_host(struct MHD_Connection *connection, const char *own_name);

/* Whether it carries the token, as Bearer or as the password of Basic. */
bool guard_finds_token(struct MHD_Connection *connection, const struct token *token);

/* Whether its connection belongs to one of these users. If not, the fault says why. */
bool guard_knows_user(struct MHD_Connection *connection, const struct local_users *users,
                      struct fault *fault);

/* Whether a browser says that a page from elsewhere caused it. */
bool guard_sees_foreign_page(struct MHD_Connection *connection);

#endif
