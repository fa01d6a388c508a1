/* The keys that wait for an outcome, and the last ones that got theirs. */
#ifndef BLEND_KEYS_H
#define BLEND_KEYS_H

#include "lib/matlunch.h"

#include <sys/queue.h>

struct key {
    TAILQ_ENTRY(key) link;
    void *ticket; /* what was forecast; NULL once the key is observed */
    size_t ticket_size;
    char text[];
};

struct key_queue {
    TAILQ_HEAD(, key) list; /* oldest first */
    size_t count;
    size_t bytes; /* of the texts, with their zeros, and of the tickets */
};

/* It points into itself, so it cannot be moved. */
struct keys {
    void *tree; /* of every key's text, for tsearch */
    struct key_queue waiting, observed;
};

/* What a key holds besides its text and its ticket: itself, a node of the tree, and the allocator's
 * share of three blocks. */
#define KEY_OVERHEAD (sizeof(struct key) + 3 * sizeof(void *) + (size_t)3 * 24)

void keys_open(struct keys *keys);
void keys_close(struct keys *keys);

bool key_is_valid(const char *text);

/* NULL if it neither waits nor is remembered. */
struct key *keys_find(const struct keys *keys, const char *text);

/* Adds a text that is not there, with room for a ticket that the caller fills in. With a size of 0
 * it counts as observed. NULL without memory, and then nothing has changed. */
struct key *keys_add(struct keys *keys, const char *text, size_t ticket_size);

/* Frees a waiting key's ticket and remembers the key, forgetting the oldest if there is no room. */
void keys_mark_observed(struct keys *keys, struct key *key);

void keys_remove(struct keys *keys, struct key *key);

size_t keys_memory(const struct keys *keys);

#endif
