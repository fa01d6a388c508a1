#include "protocol/format1.h"

#include "protocol/bytes.h"

/* A snapshot's header is followed by the names and the state. */
enum {
    WANT_AT = 12,
    NAMES_SIZE_AT = 16,
    STATE_SIZE_AT = 24,
    HEADER_SIZE = 32,
};

bool format1_read_snapshot(const char *bytes, size_t size, struct sections *sections)
{
    if (size < HEADER_SIZE)
        return false;
    uint64_t names = read_u64(bytes + NAMES_SIZE_AT), state = read_u64(bytes + STATE_SIZE_AT);
    if (names > size || state > size || HEADER_SIZE + names + state != size)
        return false;
    sections->count = 0;
    sections_add(sections, "want", bytes + WANT_AT, sizeof(uint32_t));
    if (names > 0)
        sections_add(sections, "features", bytes + HEADER_SIZE, names);
    sections_add(sections, "state", bytes + HEADER_SIZE + names, state);
    return true;
}

/* An entry is a u32 size and a record. No record is shorter than this, which tells the size from
 * the format that later entries begin with. */
static const size_t LEAST_RECORD = 104;

size_t format1_read_entry(const char *bytes, size_t size, struct sections *sections)
{
    size_t record = size < sizeof(uint32_t) ? 0 : read_u32(bytes);
    if (record < LEAST_RECORD || record > size - sizeof(uint32_t))
        return 0;
    sections->count = 0;
    sections_add(sections, "record", bytes + sizeof(uint32_t), record);
    return sizeof(uint32_t) + record;
}
