/* Cuts a stream of bytes into lines, and applies the limits that come before parsing. */
#ifndef PROTOCOL_FRAMER_H
#define PROTOCOL_FRAMER_H

#include "protocol/fault.h"

/* What a parser would have to allocate for a line. */
struct json_counts {
    size_t values;
    size_t containers;
    bool in_string;
    bool escaped;
};

/* Zero is an empty framer without a buffer. The owner reads into bytes + end and advances end. */
struct framer {
    char *bytes;
    size_t capacity;
    size_t start;   /* of the first byte not yet handed out */
    size_t scanned; /* no line ends in [start, scanned) */
    size_t end;
    struct json_counts counts; /* of [start, scanned) */
    size_t abandoned;          /* bytes of this line that were thrown away */
    bool has_begun;            /* the stream's first request has been seen to open with '{' */
};

struct line {
    const char *text; /* in the framer's buffer until its next use; no terminator */
    size_t size;
    size_t parse_bytes; /* an upper bound on the memory needed to decode it */
};

enum frame {
    FRAME_INCOMPLETE, /* more bytes are needed */
    FRAME_LINE,
    FRAME_REFUSED, /* one line was skipped, and the fault says why */
    FRAME_LOST,    /* the rest of the stream cannot be trusted, and the fault says why */
};

/* Takes the next line that is not blank. With `at_end`, no more bytes will come. */
enum frame framer_next(struct framer *framer, bool at_end, struct line *line, struct fault *fault);

/* Takes up to `size` raw bytes that follow a line, and returns how many. `to` may be NULL. */
size_t framer_take(struct framer *framer, void *to, size_t size);

static inline size_t framer_pending(const struct framer *framer)
{
    return framer->end - framer->start;
}

/* Moves the pending bytes to the front of a buffer of this capacity; 0 frees the buffer.
 * Returns false, with the capacity as it was, if there is no memory. */
bool framer_resize(struct framer *framer, size_t capacity);

/* Gives up an incomplete line for want of memory. It is refused when its end arrives. */
void framer_abandon_line(struct framer *framer);

/* Whether raw bytes may follow a line that could not be parsed. */
bool line_names_attachment(const struct line *line);

#endif
