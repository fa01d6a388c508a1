#include "protocol/framer.h"

#include "protocol/limits.h"

#include <stdlib.h>
#include <string.h>

/* jansson's heap for a member of an object, and for an empty object, with some slack. */
enum {
    BYTES_PER_VALUE = 128,
    BYTES_PER_CONTAINER = 256,
};

/* Every value but the first follows a comma or opens a container. */
static void count_values(struct json_counts *counts, const char *text, size_t size)
{
    struct json_counts now = *counts;
    for (size_t i = 0; i < size; i++) {
        char byte = text[i];
        if (now.in_string) {
            now.in_string = now.escaped || byte != '"';
            now.escaped = !now.escaped && byte == '\\';
        } else {
            now.in_string = byte == '"';
            now.values += byte == ',';
            now.containers += byte == '[' || byte == '{';
        }
    }
    *counts = now;
}

static void skip_blanks(struct framer *framer)
{
    for (; framer->start < framer->end; framer->start++) {
        char byte = framer->bytes[framer->start];
        if (byte != '\n' && byte != '\r' && byte != ' ' && byte != '\t')
            break;
    }
    framer->scanned = framer->start;
}

/* Advances `scanned` to the line's end, and returns whether that has arrived. */
static bool find_line_end(struct framer *framer)
{
    const char *from = framer->bytes + framer->scanned;
    size_t size = framer->end - framer->scanned;
    const char *newline = memchr(from, '\n', size);
    if (newline)
        size = (size_t)(newline - from);
    count_values(&framer->counts, from, size);
    framer->scanned += size;
    return newline != NULL;
}

static bool mentions(const char *text, size_t size, const char *member)
{
    return memmem(text, size, member, strlen(member)) != NULL;
}

/* How to make a line that is too large smaller. Names cannot go as an attachment. */
static const char *advice_for(const char *text, size_t size)
{
    if (mentions(text, size, "\"features\""))
        return "give fewer or shorter features, or n in their place";
    if (mentions(text, size, "\"rows\""))
        return "send fewer rows at a time, or send them as a binary attachment";
    return "send a large array as a binary attachment";
}

static bool counts_are_allowed(const struct json_counts *counts, const struct line *line,
                               struct fault *fault)
{
    if (counts->containers > MAX_CONTAINERS)
        return refuse(fault, FAULT_TOO_LARGE, "a request holds at most %d arrays or objects; %s",
                      MAX_CONTAINERS, advice_for(line->text, line->size));
    if (counts->values + counts->containers + 1 > MAX_VALUES)
        return refuse(fault, FAULT_TOO_LARGE, "a request holds at most %d values; %s", MAX_VALUES,
                      advice_for(line->text, line->size));
    return true;
}

static enum frame hand_out(struct framer *framer, struct line *line, struct fault *fault)
{
    struct json_counts counts = framer->counts;
    bool was_abandoned = framer->abandoned > 0;
    line->text = framer->bytes + framer->start;
    line->size = framer->scanned - framer->start;
    line->parse_bytes = 3 * line->size + (counts.values + counts.containers) * BYTES_PER_VALUE +
                        counts.containers * BYTES_PER_CONTAINER;

    framer_take(framer, NULL, line->size + 1);
    framer->counts = (struct json_counts){0};
    framer->abandoned = 0;
    if (line->size > 0 && line->text[line->size - 1] == '\r')
        line->size--;

    if (was_abandoned)
        refuse_for_memory(fault);
    else if (counts_are_allowed(&counts, line, fault))
        return FRAME_LINE;
    return line_names_attachment(line) ? FRAME_LOST : FRAME_REFUSED;
}

enum frame framer_next(struct framer *framer, bool at_end, struct line *line, struct fault *fault)
{
    if (framer->scanned == framer->start && !framer->abandoned)
        skip_blanks(framer);
    if (framer_pending(framer) == 0)
        return FRAME_INCOMPLETE;

    /* A web page can make a browser post any body here, but cannot choose the first byte. */
    if (!framer->has_begun && framer->bytes[framer->start] != '{') {
        refuse(fault, FAULT_BAD_JSON,
               "the first line must begin with '{': this port speaks JSON lines, not HTTP or TLS");
        return FRAME_LOST;
    }
    framer->has_begun = true;

    bool is_complete = find_line_end(framer);
    size_t size = framer->abandoned + framer->scanned - framer->start;
    bool ends_in_return =
        framer->scanned > framer->start && framer->bytes[framer->scanned - 1] == '\r';
    if (size - ends_in_return > MAX_LINE) {
        refuse(fault, FAULT_TOO_LARGE, "a line is at most %d MiB; %s", MAX_LINE >> 20,
               advice_for(framer->bytes + framer->start, framer->scanned - framer->start));
        return FRAME_LOST;
    }
    if (is_complete || at_end)
        return hand_out(framer, line, fault);
    if (framer->abandoned)
        framer_abandon_line(framer);
    return FRAME_INCOMPLETE;
}

size_t framer_take(struct framer *framer, void *to, size_t size)
{
    if (size > framer_pending(framer))
        size = framer_pending(framer);
    if (to && size > 0)
        memcpy(to, framer->bytes + framer->start, size);
    framer->start += size;
    framer->scanned = framer->start;
    return size;
}

bool framer_resize(struct framer *framer, size_t capacity)
{
    if (framer->start > 0) {
        memmove(framer->bytes, framer->bytes + framer->start, framer_pending(framer));
        framer->scanned -= framer->start;
        framer->end -= framer->start;
        framer->start = 0;
    }
    if (capacity == 0) {
        free(framer->bytes);
        framer->bytes = NULL;
        framer->scanned = framer->end = 0;
    } else if (capacity != framer->capacity) {
        char *bytes = realloc(framer->bytes, capacity);
        if (!bytes)
            return false;
        framer->bytes = bytes;
    }
    framer->capacity = capacity;
    return true;
}

/* One byte stays, so that the line is still pending if the stream ends here. */
void framer_abandon_line(struct framer *framer)
{
    framer->abandoned += framer_pending(framer) - 1;
    framer->start = framer->end - 1;
}

bool line_names_attachment(const struct line *line)
{
    return mentions(line->text, line->size, "\"attachment\"");
}
