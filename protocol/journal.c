#include "protocol/journal.h"

#include "protocol/bytes.h"
#include "protocol/format1.h"
#include "protocol/limits.h"

#include <xxhash.h>

enum {
    SIZE_AT = 4,
    HEADER_SIZE = 8,
};

void *journal_record_at(char *entry)
{
    struct writer counter = {.size = HEADER_SIZE};
    writer_begin(&counter, "record", 0);
    return entry + counter.size;
}

size_t journal_seal(char *entry, size_t record_size, const char *cursor)
{
    struct writer writer = {entry, HEADER_SIZE};
    writer_begin(&writer, "record", record_size);
    writer.size += record_size;
    if (cursor)
        writer_put(&writer, "cursor", cursor, strlen(cursor));
    write_u32(entry, SNAPSHOT_FORMAT);
    write_u32(entry + SIZE_AT, (uint32_t)(writer.size - HEADER_SIZE));
    write_u64(entry + writer.size, XXH3_64bits(entry, writer.size));
    return writer.size + CHECKSUM_SIZE;
}

/* Returns the entry's size, or 0 if it is refused. */
static size_t read_entry(const char *entry, size_t available, struct sections *sections,
                         struct fault *fault)
{
    size_t checked = format1_read_entry(entry, available, sections);
    bool is_converted = checked > 0;
    if (!is_converted && available >= HEADER_SIZE)
        checked = HEADER_SIZE + (size_t)read_u32(entry + SIZE_AT);
    if (checked + CHECKSUM_SIZE > available ||
        XXH3_64bits(entry, checked) != read_u64(entry + checked))
        refuse(fault, FAULT_STORAGE, "the journal is damaged: a checksum is wrong");
    else if (!is_converted && read_u32(entry) != SNAPSHOT_FORMAT)
        refuse_format(fault, "journal", read_u32(entry));
    else if (!is_converted && !sections_read(sections, entry + HEADER_SIZE, checked - HEADER_SIZE))
        refuse(fault, FAULT_STORAGE, "the journal is damaged: an entry makes no sense");
    else
        return checked + CHECKSUM_SIZE;
    return 0;
}

static bool apply_entry(struct sections *sections, struct model *model, struct fault *fault)
{
    struct matlunch_error error;
    const struct section *record = sections_take(sections, "record");
    if (!model_read_cursor(model, sections, fault) ||
        !library_agrees(sections_refuse_unknown(sections, &error), &error, fault))
        return false;
    if (!record)
        return refuse(fault, FAULT_STORAGE, "the journal is damaged: an entry has no record");
    model->revision++;
    return library_agrees(matlunch_replay(model->learner, record->bytes, record->size, &error),
                          &error, fault);
}

bool journal_replay(const char *journal, size_t size, struct model *model, struct fault *fault)
{
    struct sections sections;
    for (size_t at = 0, entry_size; at < size; at += entry_size) {
        entry_size = read_entry(journal + at, size - at, &sections, fault);
        if (entry_size == 0 || !apply_entry(&sections, model, fault))
            return false;
    }
    return true;
}
