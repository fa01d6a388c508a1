/* Durable sessions: a database behind a thread of its own, so that the loop never waits for it. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "daemon/store/database.h"
#include "daemon/store/store_request.h"

#include <uv.h>

struct store;

/* Takes the database, even on failure, which it logs. */
struct store *store_open(uv_loop_t *loop, struct database *database);

/* With no request outstanding. The loop must run once more, to free it. */
void store_close(struct store *store);

/* A session may have one write outstanding: a second, sent behind one that lost its swap, could
 * match the winner's version by chance. */
void store_send(struct store *store, struct store_request *request);

bool store_is_shared(const struct store *store);
bool store_is_healthy(const struct store *store);

#endif
