/* What an op is: a row that says what it takes, what it costs and what it does. Nothing in this
 * folder knows of queues, threads or storage. */
#ifndef OPS_OP_H
#define OPS_OP_H

#include "protocol/fields.h"
#include "protocol/reply.h"

/* The most work, in the units of matlunch_work_bound, for the loop: about half a millisecond. */
#define QUICK_WORK 4e6

enum {
    SCRATCH_PER_TEXT_BYTE = 4 /* of a reply: jansson's tree, and its buffer as it doubles */
};

/* The session as a request finds it. */
struct subject {
    bool exists;
    uint64_t t;
    struct model *model; /* loaded if the session exists and the request needs it */
    size_t max_dimension;
    size_t room;          /* --max-memory, less the session's own */
    bool follows_refusal; /* the connection's last update of it was refused */
};

/* Upper bounds on what serving a request takes. */
struct cost {
    size_t reply;           /* bytes, until it has been sent */
    size_t scratch;         /* bytes, while it is served */
    size_t record;          /* bytes of journal */
    size_t growth;          /* bytes that it adds to the model */
    double work;            /* in the units of matlunch_work_bound */
    struct outline outline; /* of the session afterwards; n is 0 if it has no model */
    bool reshapes;          /* so later requests cannot be costed until it has been served */
};

enum effect {
    EFFECT_NONE,
    EFFECT_RECORDED,  /* the library's record describes the change */
    EFFECT_REWRITTEN, /* only a snapshot does, or the session is gone */
};

/* One request on its way through its op. */
struct serving {
    const struct request *request;
    const struct subject *subject;
    struct model *model;
    struct fault fault;
    struct matlunch_error error;

    /* `plan` adds to these. */
    struct cost cost;
    struct fields fields;
    size_t text; /* the most bytes in the reply's line, beyond REPLY_TEXT_BOUND and the fields */
    size_t array_text; /* likewise, for arrays that "binary" would take out of it */

    /* `serve` fills these. */
    struct matlunch_report report; /* it points at the fields, and at room for a record */
    json_t *object;                /* of the reply; the fields are added afterwards */
    struct reply *reply;           /* for an attachment other than the fields */
    enum effect effect;            /* the row's, unless `serve` finds that nothing changes */
};

struct op_row {
    struct op_syntax syntax;
    enum effect effect;
    bool may_create;  /* it is served even if there is no such session */
    bool skips_model; /* it is served without loading the session, which may be damaged */

    /* Both return false with a fault, having changed nothing. `plan`, which may be NULL, must be
     * quick and allocate nothing: it runs on the loop for the cost, and again before `serve`. */
    bool (*plan)(struct serving *serving);
    bool (*serve)(struct serving *serving);
};

/* ---- For `plan` ---- */

/* The request's `want`, or else `usual`. */
unsigned want_or(const struct serving *serving, unsigned usual);

/* Lays out the fields of a reply that describes no trial, or that does. */
bool plan_prediction(struct serving *serving, unsigned want);
bool plan_fields(struct serving *serving, unsigned want);

/* These refuse a session that is no blend, and an outline whose n is past the limit. */
bool plan_for_blend(struct serving *serving);
bool plan_dimension(struct serving *serving);

/* Makes room for put_description. */
void plan_description(struct serving *serving);

/* ---- For `serve` ---- */

/* Takes the status of a call that was given &serving->error. Names any row or feature at fault. */
bool succeeded(struct serving *serving, enum matlunch_status status);

uint64_t draw_bits(void);

/* t and the totals, and the report's loss and forecast if it has them. */
void put_report(struct serving *serving);

/* The session's name, `instance`, `cursor`, `config`, `takes` and totals. */
void put_description(struct serving *serving);

/* The same, and `created`. */
void put_opened(struct serving *serving);

#endif
