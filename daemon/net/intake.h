/* The reading half of a connection: bytes in, calls out. It never touches the socket. */
#ifndef NET_INTAKE_H
#define NET_INTAKE_H

#include "daemon/net/buffer.h"
#include "daemon/net/local_users.h"
#include "daemon/net/token.h"
#include "daemon/session/call.h"

struct access_policy {
    struct token token;
    struct local_users users; /* who is served if no token is required */
    size_t max_attachment;
    uint64_t timeout; /* milliseconds, to authenticate or to finish a request */
};

struct intake {
    const struct access_policy *policy;
    struct pipeline *pipeline;
    struct buffer buffer;

    struct call *call;     /* being decoded, or waiting for its attachment */
    size_t received;       /* of that attachment */
    size_t accounted;      /* of that attachment, in the memory account */
    size_t to_skip;        /* bytes left of a refused request's attachment */
    struct decode *decode; /* a long line that a worker has, still in the framer's buffer */

    bool is_trusted;
    size_t untrusted_bytes; /* received before that */
    bool wants_bytes;
    bool at_end;            /* the peer will send no more */
    bool is_over;           /* no more calls will come */
    uint64_t waiting_since; /* for authentication or the rest of a request; 0 if for neither */
};

void intake_init(struct intake *intake, const struct access_policy *policy,
                 struct pipeline *pipeline);

/* Returns false while a worker still uses it; the pipeline's owner is then posted again. */
bool intake_release(struct intake *intake);

/* Where to read to. It is empty when intake_pump must run first. */
uv_buf_t intake_buffer(struct intake *intake);
void intake_received(struct intake *intake, size_t size);

/* Appends the requests that have arrived to the pipeline, and sets wants_bytes and is_over. */
void intake_pump(struct intake *intake);

/* Sends this error after the replies that are due, and reads no further. */
void intake_refuse_all(struct intake *intake, const struct fault *fault);

/* Refuses a peer that has taken too long. */
void intake_check_time(struct intake *intake);

/* Whether nothing has been received that has not become a call. */
bool intake_is_idle(const struct intake *intake);

#endif
