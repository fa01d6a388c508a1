#include "daemon/net/buffer.h"

#include "protocol/limits.h"

enum {
    USUAL_BUFFER = 64 << 10
};

static bool resize(struct buffer *buffer, size_t capacity)
{
    if (!framer_resize(&buffer->framer, capacity))
        return false;
    memory_adjust(buffer->account, FOR_BUFFERS, &buffer->memory, capacity);
    return true;
}

static size_t usual_capacity(const struct buffer *buffer, bool is_trusted)
{
    return is_trusted && !memory_is_tight(buffer->account) ? USUAL_BUFFER : SMALL_BUFFER;
}

bool buffer_prepare(struct buffer *buffer, bool is_trusted)
{
    return buffer->framer.capacity > 0 || resize(buffer, usual_capacity(buffer, is_trusted));
}

void buffer_fit(struct buffer *buffer, bool is_trusted)
{
    struct framer *framer = &buffer->framer;
    size_t pending = framer_pending(framer), capacity = usual_capacity(buffer, is_trusted);
    while (capacity <= pending)
        capacity *= 2;
    if (capacity > MAX_LINE)
        capacity = MAX_LINE + sizeof "\r\n";
    if (pending == 0)
        capacity = 0;

    bool may_resize = capacity <= USUAL_BUFFER || capacity <= framer->capacity ||
                      memory_make_room(buffer->account, FOR_BUFFERS, capacity - framer->capacity);
    if (!may_resize || !resize(buffer, capacity)) {
        framer_abandon_line(framer);
        resize(buffer, framer->capacity);
    }
}

/* Many buffers, each nearly empty, could leave no memory to serve their connections. */
void buffer_set_aside(struct buffer *buffer)
{
    size_t pending = framer_pending(&buffer->framer);
    if (memory_is_tight(buffer->account) && pending < buffer->framer.capacity / 2)
        resize(buffer, pending);
}

void buffer_release(struct buffer *buffer)
{
    resize(buffer, 0);
}
