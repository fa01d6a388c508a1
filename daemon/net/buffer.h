/* The bytes that a connection has read and not yet decoded, and how much memory they may hold. */
#ifndef NET_BUFFER_H
#define NET_BUFFER_H

#include "daemon/runtime/memory.h"
#include "protocol/framer.h"

enum {
    SMALL_BUFFER = 4 << 10 /* all that a peer gets before it authenticates */
};

struct buffer {
    struct framer framer;
    struct memory_account *account;
    size_t memory; /* held in the memory account */
};

/* Allocates it, if it has nothing. False without memory. */
bool buffer_prepare(struct buffer *buffer, bool is_trusted);

/* Leaves room after an incomplete line, or abandons the line. An idle connection keeps nothing. */
void buffer_fit(struct buffer *buffer, bool is_trusted);

/* It will not be read into for a while. */
void buffer_set_aside(struct buffer *buffer);

void buffer_release(struct buffer *buffer);

#endif
