/* What saved state and records have in common. docs/library.md gives their layouts. */
#ifndef SAVING_STORED_H
#define SAVING_STORED_H

#include "lib/core/learner.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored bytes are the host's");
_Static_assert(sizeof(struct ledger) == 80, "the ledger is stored as it is");

/* Both return the position after the bytes that they copied. */
static inline char *stored_put(char *cursor, const void *source, size_t size)
{
    return size ? mempcpy(cursor, source, size) : cursor;
}

static inline const char *stored_get(const char *cursor, void *target, size_t size)
{
    if (size)
        memcpy(target, cursor, size);
    return cursor + size;
}

/* Whether what was read back is safe to carry on from. The bytes need no alignment. */
bool stored_ledger_is_sound(const struct matlunch_config *config, const struct ledger *ledger);
bool stored_side_is_sound(const struct matlunch_config *config, const double *side);

/* The same for the vectors that follow one another in both layouts: the issued draw, and the
 * anchors if there are any. */
size_t stored_vectors_size(const struct matlunch_config *config, bool has_anchors);
bool stored_vectors_are_sound(const struct matlunch_config *config, bool has_anchors,
                              const char *bytes);
char *stored_put_vectors(const struct matlunch *learner, bool has_anchors, char *cursor);
const char *stored_get_vectors(struct matlunch *learner, bool has_anchors, const char *cursor);

/* Whether no increment of this learner has an entry above 1, give or take round-off. */
bool stored_steps_are_small(const struct matlunch_config *config);

#endif
