/* A request line, decoded and checked as far as is possible without its session. */
#ifndef PROTOCOL_REQUEST_H
#define PROTOCOL_REQUEST_H

#include "protocol/framer.h"
#include "protocol/trial.h"

enum op {
    OP_UNKNOWN,
    OP_PING,
    OP_AUTH,
    OP_LIST,
    OP_OPEN, /* this and the rest act on a session */
    OP_UPDATE,
    OP_SCORE,
    OP_PREDICT,
    OP_STATS,
    OP_DELETE,
    OP_EXPORT,
    OP_IMPORT,
    OP_COUNT,
};

/* The settings in an `open`. Zero, or a false flag, means that one was not given. */
struct settings {
    struct matlunch_config config; /* `learner` points to the library's own text */
    bool has_space;
    bool has_seed;
    struct features *features;
};

struct request {
    enum op op;
    json_t *id;
    char *session;
    bool has_want;
    unsigned want;
    bool binary;
    struct attachment attachment; /* the caller receives the bytes; request_clear frees them */
    bool lost_framing;            /* bytes of unknown length may follow the line */

    struct settings settings; /* open */
    struct sent_trial trial;  /* update, score */
    uint64_t t;               /* update; 0 if not given */
    char *token;              /* auth */
    char *after;              /* list */
    size_t limit;             /* list */
    bool omits_features;      /* stats; only the daemon's own requests set it */
};

const char *op_name(enum op op);

/* Fills a zeroed request, to be cleared whatever the result. A refused one still has its id, and
 * the size of an attachment that must be skipped. */
bool request_decode(struct request *request, const struct line *line, size_t max_attachment,
                    struct fault *fault);
void request_clear(struct request *request);

/* Bytes that it holds on the heap, less its attachment. */
size_t request_memory(const struct request *request);

#endif
