/* The changes since a snapshot, one entry each: a u32 format, a u32 size, that many bytes of
 * sections, and a u64 checksum of all three. The sections are "record", the library's, and
 * "cursor" if the request had one. */
#ifndef PROTOCOL_JOURNAL_H
#define PROTOCOL_JOURNAL_H

#include "protocol/model.h"

enum {
    JOURNAL_OVERHEAD = 48 + MAX_CURSOR /* the most bytes in an entry besides its record */
};

/* Where the library should write the record of an entry that starts here. */
void *journal_record_at(char *entry);

/* Completes the entry around that record, and returns its size. */
size_t journal_seal(char *entry, size_t record_size, const char *cursor /* or NULL */);

bool journal_replay(const char *journal, size_t size, struct model *model, struct fault *fault);

#endif
