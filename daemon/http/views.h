/* The dashboard's data. A view is one wire request, sent through a pipeline as any client's is, and
 * its answer. Every viewer gets that same answer until the view has rested for a multiple of what
 * it cost, so the load of watching does not depend on the viewers or on how often they ask. */
#ifndef HTTP_VIEWS_H
#define HTTP_VIEWS_H

#include "daemon/http/painter.h"
#include "daemon/http/response.h"
#include "daemon/session/table.h"

enum {
    MOST_VIEWS = 64
};

struct view {
    enum op op;              /* list, stats, or export for a picture */
    char name[MAX_NAME + 1]; /* the session, or the one before the page of a list */
    bool is_pending;
    unsigned status;
    struct MHD_Response *response; /* NULL while pending, or without memory */
    uint64_t rests_until;          /* by uv_hrtime */

    struct views *views;
    struct task task;
    struct pipeline pipeline; /* of one call */
    struct painting painting;
    uint64_t began;
};

struct views {
    struct sessions *sessions;
    struct task *owner; /* posted whenever a view stops pending */
    struct painter painter;
    struct view all[MOST_VIEWS];
};

void views_init(struct views *views, struct sessions *sessions, struct task *owner);

/* With none pending. A pending view keeps the loop alive. */
void views_clear(struct views *views);

/* The view that is pending or resting, or else a new one. NULL if there is no room for one. `name`
 * is valid, or empty for the first page of a list. */
const struct view *views_get(struct views *views, enum op op, const char *name);

#endif
