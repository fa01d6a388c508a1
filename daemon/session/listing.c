#include "daemon/session/listing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct listing {
    struct call *call;
    struct store_request read;
    struct named_row page[]; /* one more than the limit, to see whether another page follows */
};

static json_t *entry_to_json(const struct named_row *entry)
{
    const struct row *row = &entry->row;
    json_t *object = json_pack("{s:s, s:s, s:I, s:I}", "session", entry->name, "learner",
                               row->learner, "n", (json_int_t)row->n, "t", (json_int_t)row->t);
    if (*row->state)
        object_put(&object, "state", json_string(row->state));
    return object;
}

/* False if the reply cannot be written. */
static bool encode(const struct listing *listing)
{
    struct call *call = listing->call;
    size_t count = listing->read.page_size, limit = call->request.limit;
    json_t *object = reply_begin(&call->request), *sessions = json_array();
    for (size_t i = 0; i < count && i < limit; i++)
        array_push(&sessions, entry_to_json(&listing->page[i]));
    object_put(&object, "sessions", sessions);
    object_put(&object, "next",
               count > limit ? json_string(listing->page[limit - 1].name) : json_null());
    reply_finish(&call->reply, object);
    return call->reply.line != NULL;
}

static void answer(struct store_request *request)
{
    struct listing *listing = OWNER(request, struct listing, read);
    bool is_read = request->outcome == OUTCOME_DONE;
    if (is_read && encode(listing)) {
        call_finish(listing->call);
    } else {
        struct fault fault;
        refuse(&fault, FAULT_STORAGE, "the sessions cannot be listed: %s",
               is_read ? "a stored name is not UTF-8, or memory ran out" : request->cause);
        call_refuse(listing->call, &fault);
    }
    free(listing);
}

static void add_session(const struct session *session, void *context)
{
    struct listing *listing = context;
    struct store_request *request = &listing->read;
    if (request->page_size > listing->call->request.limit || !session_exists(session) ||
        strcmp(session->name, request->name) <= 0 ||
        !row_filter_admits(request->filter, session->name, session->row.state))
        return;
    struct named_row *entry = &listing->page[request->page_size++];
    snprintf(entry->name, sizeof entry->name, "%s", session->name);
    entry->row = session->row;
}

void listing_start(struct sessions *sessions, struct call *call)
{
    const struct request *request = &call->request;
    size_t size = sizeof(struct listing) + (request->limit + 1) * sizeof(struct named_row);
    struct listing *listing = call_take_input(call, size) ? malloc(size) : NULL;
    if (!listing) {
        call_refuse_for_memory(call);
        return;
    }
    call->state = CALL_TAKEN;
    listing->call = call;
    listing->read = (struct store_request){
        .kind = STORE_LIST,
        .name = request->after ? request->after : "",
        .filter = call->filter,
        .page = listing->page,
        .done = answer,
    };
    if (sessions->store) {
        listing->read.page_size = request->limit + 1;
        store_send(sessions->store, &listing->read);
    } else {
        sessions_visit(sessions, add_session, listing);
        answer(&listing->read);
    }
}
