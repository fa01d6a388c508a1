/* What a request's headers say of who sent it. */
#ifndef HTTP_GUARD_H
#define HTTP_GUARD_H

#include "daemon/net/token.h"

#include <microhttpd.h>

/* Whether Host is one that a stranger's DNS cannot point here: an address, localhost or `own_name`.
 */
bool guard_knows_host(struct MHD_Connection *connection, const char *own_name);

/* Whether it carries the token, as Bearer or as the password of Basic. */
bool guard_finds_token(struct MHD_Connection *connection, const struct token *token);

/* Whether a browser says that a page from elsewhere caused it. */
bool guard_sees_foreign_page(struct MHD_Connection *connection);

#endif
