/* The trials since a snapshot, as bytes: for each, a u32 size, the library's record, and a u64
 * checksum of both. */
#ifndef SESSION_JOURNAL_H
#define SESSION_JOURNAL_H

#include "daemon/store/errand.h"
#include "protocol/fault.h"

enum {
    JOURNAL_OVERHEAD = 12 /* bytes a record */
};

/* Where the library should write the next record. */
void *journal_next_record(const struct bytes *journal);

/* Adds the record that has been written there. */
void journal_seal(struct bytes *journal, size_t record_size);

bool journal_replay(const struct bytes *journal, struct matlunch *learner, struct fault *fault);

#endif
