/* A request line, decoded and checked as far as is possible without its session. */
#ifndef PROTOCOL_REQUEST_H
#define PROTOCOL_REQUEST_H

#include "protocol/settings.h"
#include "protocol/trial.h"

/* Members of a request, as bits. Some bits stand for several members. */
enum {
    MEMBER_COMMON = 1 << 0, /* those that every op takes */
    MEMBER_SESSION = 1 << 1,
    MEMBER_SETTINGS = 1 << 2,
    MEMBER_TRIAL = 1 << 3,
    MEMBER_Y = 1 << 4,
    MEMBER_T = 1 << 5,
    MEMBER_WANT = 1 << 6,
    MEMBER_SNAPSHOT = 1 << 7,
    MEMBER_TOKEN = 1 << 8,
    MEMBER_PAGE = 1 << 9,
    MEMBER_CURSOR = 1 << 10,
    MEMBER_UPDATE = 1 << 11, /* chained and force */
    MEMBER_X = 1 << 12,
    MEMBER_KEY = 1 << 13,
    MEMBER_Y_OR_NULL = 1 << 14,
    MEMBER_AMENDMENT = 1 << 15,
    MEMBER_ROWS = 1 << 16,
    MEMBER_REPLACE = 1 << 17,
};

struct op_syntax {
    const char *name;
    unsigned needs; /* the members that it must have */
    unsigned takes; /* those that it may have besides */
};

struct request {
    unsigned op;    /* its index among the ops, or 0 if that could not be read */
    unsigned given; /* its members */
    json_t *id;
    char *session;
    char *instance;
    unsigned want;
    bool binary;
    struct attachment attachment; /* the caller receives the bytes; request_clear frees them */
    bool lost_framing;            /* bytes of unknown length may follow the line */

    struct settings settings;
    struct sent_trial trial;
    uint64_t t; /* 0 if not given */
    char *cursor;
    bool chained;
    bool replace;
    char *key;
    struct features *add, *retire; /* NULL if empty */
    char *token;
    char *after;
    uint64_t limit;
    bool omits_features; /* and experts, from a reply; only the daemon's own requests set it */
};

void request_clear(struct request *request);

/* Bytes that it holds on the heap, less its attachment. */
size_t request_memory(const struct request *request);

#endif
