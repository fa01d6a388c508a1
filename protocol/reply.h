/* Replies, as bytes. Each function fills an empty reply; without memory it leaves `line` NULL. */
#ifndef PROTOCOL_REPLY_H
#define PROTOCOL_REPLY_H

#include "protocol/request.h"
#include "protocol/text.h"

struct reply {
    char *line; /* ends with a newline */
    size_t line_size;
    void *attachment; /* from malloc */
    size_t attachment_size;
    enum fault_code fault;
    char *notice; /* a line for the log if this reply is sent, from malloc; or NULL */
};

/* The most bytes in a line, apart from members that are lists. */
enum {
    REPLY_TEXT_BOUND = 4 << 10
};

void reply_clear(struct reply *reply);

/* A success is made in three steps: begin its object, put members in it, and finish, which takes
 * the object. Set any attachment before that. */
json_t *reply_begin(const struct request *request);
void reply_finish(struct reply *reply, json_t *object);

void reply_ok(struct reply *reply, const struct request *request);
void reply_fault(struct reply *reply, const struct request *request, const struct fault *fault);

#endif
