#include "lib/base/sections.h"

#include "lib/base/refusal.h"

#include <string.h>

void writer_append(struct writer *writer, const void *bytes, size_t size)
{
    if (writer->bytes && size)
        memcpy(writer->bytes + writer->size, bytes, size);
    writer->size += size;
}

void writer_begin(struct writer *writer, const char *name, size_t size)
{
    writer_append(writer, name, strlen(name) + 1);
    writer_append(writer, &(uint64_t){size}, sizeof(uint64_t));
}

void writer_put(struct writer *writer, const char *name, const void *bytes, size_t size)
{
    writer_begin(writer, name, size);
    writer_append(writer, bytes, size);
}

void sections_add(struct sections *sections, const char *name, const void *bytes, size_t size)
{
    sections->list[sections->count++] = (struct section){name, bytes, size, false};
}

const struct section *sections_take(struct sections *sections, const char *name)
{
    for (size_t i = 0; i < sections->count; i++) {
        if (strcmp(sections->list[i].name, name) == 0) {
            sections->list[i].is_taken = true;
            return &sections->list[i];
        }
    }
    return NULL;
}

bool sections_read(struct sections *sections, const void *bytes, size_t size)
{
    sections->count = 0;
    for (size_t at = 0; at < size;) {
        const char *name = (const char *)bytes + at;
        size_t length = strnlen(name, size - at);
        uint64_t content;
        if (!length || length > SECTION_NAME_LIMIT || size - at <= length + sizeof content ||
            strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != length)
            return false;
        memcpy(&content, name + length + 1, sizeof content);
        at += length + 1 + sizeof content;
        if (content > size - at || sections->count == SECTION_LIMIT ||
            sections_take(sections, name))
            return false;
        sections_add(sections, name, (const char *)bytes + at, content);
        at += content;
    }
    return true;
}

bool sections_copy(struct sections *sections, const char *name, void *target, size_t size)
{
    const struct section *section = sections_take(sections, name);
    if (section && section->size == size && size)
        memcpy(target, section->bytes, size);
    return !section || section->size == size;
}

enum matlunch_status sections_refuse_unknown(const struct sections *sections,
                                             struct matlunch_error *error)
{
    for (size_t i = 0; i < sections->count; i++)
        if (!sections->list[i].is_taken)
            return REFUSE(error, MATLUNCH_NEWER_FORMAT,
                          "the section \"%s\" is newer than this release; use a later release",
                          sections->list[i].name);
    return MATLUNCH_OK;
}
