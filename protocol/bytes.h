/* Fixed-width numbers in attachments, snapshots and journals: little-endian and unaligned. */
#ifndef PROTOCOL_BYTES_H
#define PROTOCOL_BYTES_H

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "attachments are used where they lie");

static inline uint32_t read_u32(const void *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t read_u64(const void *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void write_u32(void *to, uint32_t value)
{
    memcpy(to, &value, sizeof value);
}

static inline void write_u64(void *to, uint64_t value)
{
    memcpy(to, &value, sizeof value);
}

#endif
