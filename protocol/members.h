/* Every member that a request may have: the ops that take it, and how it is decoded. */
#ifndef PROTOCOL_MEMBERS_H
#define PROTOCOL_MEMBERS_H

#include "protocol/request.h"

/* Stores one member in a request whose op is known. */
bool member_decode(struct request *request, const char *name, json_t *json, struct fault *fault);

#endif
