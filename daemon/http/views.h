/* The dashboard's data. A view is one wire request, sent through a pipeline as any client's is, and
 * its answer. Every viewer gets that same answer until the view has rested for a multiple of what
 * it cost, so the load of watching does not depend on the viewers or on how often they ask. The
 * rest ends early if its session is deleted or made anew. */
#ifndef HTTP_VIEWS_H
#define HTTP_VIEWS_H

#include "daemon/http/renderer.h"
#include "daemon/session/table.h"

enum {
    MOST_VIEWS = 64
};

/* Each text is a valid name, or empty. Queries are compared bytewise, so start from zeros. */
struct view_query {
    char session[MAX_NAME + 1];
    char instance[MAX_NAME + 1];
    char after[MAX_NAME + 1]; /* these three are a list's */
    char search[MAX_NAME + 1];
    char state[MAX_NAME + 1];
};

/* Times are by uv_hrtime. */
struct view {
    enum op op; /* list, stats, or export for a picture */
    struct view_query query;
    bool is_pending;
    enum fault_code code;
    char *text; /* JSON; NULL while pending, or without memory */
    size_t size;
    uint64_t read_at; /* when its figures were true */
    uint64_t rest;
    uint64_t rests_until;

    struct views *views;
    struct task task;
    struct pipeline pipeline; /* of one call */
    struct row_filter filter;
    struct rendering rendering;
    uint64_t began;
    uint64_t call_time; /* of its last call; while pending, of the one before, or 0 */
    bool is_outdated;   /* its session was rewritten while it was pending */
};

struct views {
    struct sessions *sessions;
    struct task *owner; /* posted whenever a view stops pending */
    struct renderer renderer;
    struct view all[MOST_VIEWS];
};

void views_init(struct views *views, struct sessions *sessions, struct task *owner);

/* With none pending. A pending view keeps the loop alive. */
void views_clear(struct views *views);

/* The view that is pending or resting, or else a new one. NULL if there is no room for one. */
const struct view *views_get(struct views *views, enum op op, const struct view_query *query);

#endif
