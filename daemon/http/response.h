/* HTTP responses, each with the headers that confine a browser. */
#ifndef HTTP_RESPONSE_H
#define HTTP_RESPONSE_H

#include <microhttpd.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"

/* NULL without memory. With MHD_RESPMEM_MUST_FREE it takes the body, even then. */
struct MHD_Response *response_new(const char *type, const char *body, size_t size,
                                  enum MHD_ResponseMemoryMode mode);

/* `text` must be static. */
struct MHD_Response *response_of_text(const char *text);

/* Returns the response with one more header, or destroys it and returns NULL. Accepts NULL. */
struct MHD_Response *response_with(struct MHD_Response *response, const char *name,
                                   const char *value);

/* Takes the response. With NULL, the result closes the connection. */
enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                        struct MHD_Response *response);

#endif
