/* The door for stored format 1, which had fixed layouts. It presents them as the sections of
 * today's format, so that nothing else need know of it. */
#ifndef API_FORMAT1_H
#define API_FORMAT1_H

#include "lib/play/saving.h"

/* Room for the sections that are not in the old bytes as they are. */
struct format1 {
    uint64_t center;
    struct ledger ledger;
    struct stored_term term;
    struct matlunch_point marks[MATLUNCH_HISTORY_LIMIT - 1];
};

/* Both are false if the bytes do not fit the layout. */
bool format1_read_state(const char *bytes, size_t size, struct format1 *room,
                        struct sections *sections);

/* The sections last until the learner's scratch is next used. */
bool format1_read_record(struct matlunch *learner, const char *bytes, size_t size,
                         struct format1 *room, struct sections *sections);

#endif
