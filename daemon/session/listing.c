#include "daemon/session/listing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct listing {
    struct call *call;
    struct errand errand;
    struct named_row page[]; /* one more than the limit, to see whether another page follows */
};

/* False if the reply cannot be written. */
static bool encode(const struct listing *listing)
{
    struct listed entries[MAX_PAGE + 1];
    for (size_t i = 0; i < listing->errand.page_size; i++) {
        const struct row *row = &listing->page[i].row;
        entries[i] = (struct listed){listing->page[i].name, row->learner, row->n, row->version.t};
    }
    struct call *call = listing->call;
    reply_list(&call->reply, &call->request, entries, listing->errand.page_size);
    return call->reply.line != NULL;
}

static void answer(struct errand *errand)
{
    struct listing *listing = OWNER(errand, struct listing, errand);
    bool is_read = errand->outcome == OUTCOME_DONE;
    if (is_read && encode(listing)) {
        call_finish(listing->call);
    } else {
        struct fault fault;
        refuse(&fault, FAULT_STORAGE, "the sessions cannot be listed: %s",
               is_read ? "a stored name is not UTF-8, or memory ran out" : errand->cause);
        call_refuse(listing->call, &fault);
    }
    free(listing);
}

static void add_session(const struct session *session, void *context)
{
    struct listing *listing = context;
    struct errand *errand = &listing->errand;
    if (errand->page_size > listing->call->request.limit || !session_exists(session) ||
        strcmp(session->name, errand->name) <= 0)
        return;
    struct named_row *entry = &listing->page[errand->page_size++];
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
    listing->errand = (struct errand){
        .kind = ERRAND_LIST,
        .name = request->after ? request->after : "",
        .page = listing->page,
        .done = answer,
    };
    if (sessions->store) {
        listing->errand.page_size = request->limit + 1;
        store_send(sessions->store, &listing->errand);
    } else {
        sessions_visit(sessions, add_session, listing);
        answer(&listing->errand);
    }
}
