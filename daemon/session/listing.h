/* The op `list`, which belongs to no one session. */
#ifndef SESSION_LISTING_H
#define SESSION_LISTING_H

#include "daemon/session/table.h"

/* Serves a `list`: from the store, or from the table when nothing is stored. */
void listing_start(struct sessions *sessions, struct call *call);

#endif
