#include "daemon/session/journal.h"

#include "protocol/bytes.h"

#include <xxhash.h>

enum {
    SIZE_FIELD = sizeof(uint32_t)
};

void *journal_next_record(const struct bytes *journal)
{
    return journal->data + journal->size + SIZE_FIELD;
}

void journal_seal(struct bytes *journal, size_t record_size)
{
    char *entry = journal->data + journal->size;
    size_t checked = SIZE_FIELD + record_size;
    write_u32(entry, (uint32_t)record_size);
    write_u64(entry + checked, XXH3_64bits(entry, checked));
    journal->size += record_size + JOURNAL_OVERHEAD;
}

static bool entry_is_whole(const char *entry, size_t available)
{
    if (available < JOURNAL_OVERHEAD || read_u32(entry) > available - JOURNAL_OVERHEAD)
        return false;
    size_t checked = SIZE_FIELD + (size_t)read_u32(entry);
    return XXH3_64bits(entry, checked) == read_u64(entry + checked);
}

bool journal_replay(const struct bytes *journal, struct matlunch *learner, struct fault *fault)
{
    for (size_t at = 0; at < journal->size;) {
        const char *entry = journal->data + at;
        if (!entry_is_whole(entry, journal->size - at))
            return refuse(fault, FAULT_STORAGE, "the journal is damaged: a checksum is wrong");
        struct matlunch_error error;
        size_t size = read_u32(entry);
        if (!library_agrees(matlunch_replay(learner, entry + SIZE_FIELD, size, &error), &error,
                            fault))
            return false;
        at += size + JOURNAL_OVERHEAD;
    }
    return true;
}
