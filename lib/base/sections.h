/* Stored bytes as a list of named sections, so that each part of a learner saves its own.
 *
 * A section is its name, a zero byte, its size as a u64, and that many bytes. Nothing is aligned.
 * A reader gives a default to a section that is absent, and refuses one that it does not know. */
#ifndef BASE_SECTIONS_H
#define BASE_SECTIONS_H

#include "lib/matlunch.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored bytes are the host's");

enum {
    SECTION_NAME_LIMIT = 23,
    SECTION_OVERHEAD = SECTION_NAME_LIMIT + 1 + sizeof(uint64_t), /* at most */
    SECTION_LIMIT = 40,                                           /* sections in one list */
};

/* Appends at bytes + size. With `bytes` NULL it writes nothing, and only counts. */
struct writer {
    char *bytes;
    size_t size;
};

/* Starts a section of `size` bytes, which the caller then appends. */
void writer_begin(struct writer *writer, const char *name, size_t size);
void writer_append(struct writer *writer, const void *bytes, size_t size);

/* Both at once. */
void writer_put(struct writer *writer, const char *name, const void *bytes, size_t size);

/* It points into the stored bytes. */
struct section {
    const char *name;
    const char *bytes;
    size_t size;
    bool is_taken;
};

struct sections {
    size_t count;
    struct section list[SECTION_LIMIT];
};

/* Lists the sections. False if one is cut short, has a bad name or is there twice. */
bool sections_read(struct sections *sections, const void *bytes, size_t size);

/* Lists one more, for a reader of another layout. There must be room. */
void sections_add(struct sections *sections, const char *name, const void *bytes, size_t size);

/* The section of that name, now marked as known, or NULL if it is absent. */
const struct section *sections_take(struct sections *sections, const char *name);

/* Takes it and copies it, if it is there. False if it has any other size than `size`. */
bool sections_copy(struct sections *sections, const char *name, void *target, size_t size);

/* MATLUNCH_NEWER_FORMAT, naming a section that nobody has taken, if there is one. */
enum matlunch_status sections_refuse_unknown(const struct sections *sections,
                                             struct matlunch_error *error);

#endif
