/* Replies, as bytes. Each function fills an empty reply; without memory it leaves `line` NULL. */
#ifndef PROTOCOL_REPLY_H
#define PROTOCOL_REPLY_H

#include "protocol/fields.h"
#include "protocol/request.h"

struct reply {
    char *line; /* ends with a newline */
    size_t line_size;
    void *attachment;
    size_t attachment_size;
    enum fault_code fault;
};

/* The most bytes in a line, apart from fields, feature names, history and a list. */
enum {
    REPLY_TEXT_BOUND = 3 << 10,
    HISTORY_TEXT_BOUND = 80 * MATLUNCH_HISTORY_LIMIT,
};

/* One entry of `list`. */
struct listed {
    const char *session;
    const char *learner;
    uint64_t n;
    uint64_t t;
};

void reply_clear(struct reply *reply);

void reply_fault(struct reply *reply, const struct request *request, const struct fault *fault);
void reply_ok(struct reply *reply, const struct request *request);
void reply_ping(struct reply *reply, const struct request *request);

/* To update, score and predict. A binary reply takes the fields' buffer. */
void reply_report(struct reply *reply, const struct request *request,
                  const struct matlunch_report *report, struct fields *fields);

/* To open and import. A binary reply takes the fields' buffer. */
void reply_opened(struct reply *reply, const struct request *request, const struct model *model,
                  bool created, struct fields *fields);

void reply_stats(struct reply *reply, const struct request *request, const struct model *model);

/* Takes the snapshot, which came from malloc. */
void reply_export(struct reply *reply, const struct request *request, uint64_t t, void *snapshot,
                  size_t size);

/* Entries past the request's limit are not sent: they show that there is another page. */
void reply_list(struct reply *reply, const struct request *request, const struct listed *entries,
                size_t count);

#endif
