/* The table of ops, and the way that a request goes through its row. */
#ifndef OPS_TABLE_H
#define OPS_TABLE_H

#include "daemon/ops/op.h"
#include "protocol/framer.h"

/* The first rows: the ops that other parts of the daemon send, answer or time. */
enum op {
    OP_UNKNOWN,
    OP_PING,
    OP_AUTH,
    OP_LIST,
    OP_UPDATE,
    OP_STATS,
    OP_EXPORT,
};

extern const unsigned OP_COUNT; /* of all the rows */

const char *op_name(unsigned op);

/* As request_parse, for these ops. */
bool request_decode(struct request *request, const struct line *line, size_t max_attachment,
                    struct fault *fault);

/* The rest take a request that acts on a session. */

bool op_needs_model(const struct request *request);
struct cost op_cost(const struct request *request, const struct subject *subject);

struct record {
    void *bytes; /* room for cost.record bytes, or NULL */
    size_t size;
};

/* Fills the reply, with a fault if need be. The request is left as it was, so it can be served
 * again. */
enum effect op_serve(const struct request *request, const struct subject *subject,
                     struct record *record, struct reply *reply);

#endif
