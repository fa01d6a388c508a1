/* The input is a u32 size, a snapshot of that size, and a journal. Their checksums are put right,
 * and whatever then loads is used. */
#include "daemon/store/store_request.h"
#include "protocol/bytes.h"
#include "protocol/journal.h"
#include "protocol/snapshot.h"
#include "tests/fuzz/harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* An entry of format 1 starts with its size, and a later one with its format and then its size. */
static void mend_journal(const struct bytes *journal)
{
    for (size_t at = 0, checked; journal->size - at >= 16; at += checked + CHECKSUM_SIZE) {
        size_t first = read_u32(journal->data + at);
        checked =
            first == SNAPSHOT_FORMAT ? 8 + (size_t)read_u32(journal->data + at + 4) : 4 + first;
        if (checked + CHECKSUM_SIZE > journal->size - at)
            return;
        mend_checksum(journal->data + at, checked + CHECKSUM_SIZE);
    }
}

/* A block of its own, so that a read past either end is caught. */
static struct bytes copy_of(const uint8_t *data, size_t size)
{
    return (struct bytes){size ? memcpy(malloc(size), data, size) : NULL, size};
}

__attribute__((format(printf, 3, 4))) static void ask(struct model *model, const char *op,
                                                      const char *members, ...)
{
    char line[4096];
    int size = snprintf(line, sizeof line, "{\"op\":\"%s\",\"session\":\"s\",", op);
    va_list arguments;
    va_start(arguments, members);
    size += vsnprintf(line + size, sizeof line - (size_t)size, members, arguments);
    va_end(arguments);
    line[size++] = '}';
    serve_stream(model, line, (size_t)size);
}

static void send_snapshot(struct model *model, const char *op, const struct bytes *snapshot)
{
    char *stream = malloc(128 + snapshot->size);
    int size = sprintf(stream, "{\"op\":\"%s\",\"session\":\"s\",\"attachment\":%zu}\n", op,
                       snapshot->size);
    memcpy(stream + size, snapshot->data, snapshot->size);
    serve_stream(model, stream, (size_t)size + snapshot->size);
    free(stream);
}

static void use(struct model *model, const struct bytes *snapshot)
{
    char x[1280] = "[0.5", *end = x + strlen(x);
    for (size_t i = 1; i < matlunch_config_of(model->learner)->n; i++)
        end = stpcpy(end, ",0.125");
    *end = ']';

    ask(model, "stats", "\"id\":1");
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        ask(model, "score", "\"x\":%s,\"want\":[\"%s\"]", x, matlunch_field_name(field));
    ask(model, "predict", "\"binary\":true");
    ask(model, "update", "\"x\":%s,\"want\":[\"distance\",\"blame\"]", x);
    ask(model, "update", "\"x\":%s,\"binary\":true", x);
    ask(model, "update", "\"x\":[%s,%s],\"rows\":2,\"force\":true", x, x);
    ask(model, "score", "\"x\":[%s,%s],\"rows\":2,\"want\":[\"projection\",\"blame\"]", x, x);
    ask(model, "update", "\"x\":%s,\"y\":1", x);
    ask(model, "update", "\"loss\":%s", x);
    ask(model, "update", "\"outcome\":1");
    send_snapshot(model, "compare", snapshot);
    send_snapshot(model, "merge", snapshot);
    ask(model, "rebaseline", "\"id\":1");
    ask(model, "forecast", "\"key\":\"new\",\"x\":%s", x);
    ask(model, "amend", "\"add\":[\"new\"],\"retire\":[\"b\"]");
    ask(model, "observe", "\"key\":\"waiting\",\"y\":1");
    ask(model, "observe", "\"key\":\"new\",\"y\":1");
    ask(model, "stats", "\"id\":1");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum {
        PREFIX = sizeof(uint32_t)
    };
    if (size < PREFIX || read_u32(data) > size - PREFIX)
        return 0;
    struct bytes snapshot = copy_of(data + PREFIX, read_u32(data));
    struct bytes journal = copy_of(data + PREFIX + snapshot.size, size - PREFIX - snapshot.size);
    mend_checksum(snapshot.data, snapshot.size);
    mend_journal(&journal);

    struct outline outline;
    struct model model = {0};
    struct fault fault;
    if (snapshot_peek(snapshot.data, snapshot.size, &outline, &fault) &&
        outline_is_small(&outline) &&
        snapshot_decode(snapshot.data, snapshot.size, &model, &fault)) {
        /* A refused record leaves the learner as it was, and so fit to use. */
        journal_replay(journal.data, journal.size, &model, &fault);
        use(&model, &snapshot);
    }
    model_clear(&model);
    free(snapshot.data);
    free(journal.data);
    return 0;
}
