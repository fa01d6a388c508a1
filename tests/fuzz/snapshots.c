/* The input is a u32 size, a snapshot of that size, and a journal. Their checksums are put right,
 * as anyone who sends an `import` could do, and whatever then loads is used. */
#include "daemon/session/journal.h"
#include "protocol/bytes.h"
#include "protocol/snapshot.h"
#include "tests/fuzz/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

static void mend_checksum(char *bytes, size_t checked)
{
    write_u64(bytes + checked, XXH3_64bits(bytes, checked));
}

static void mend_journal(const struct bytes *journal)
{
    for (size_t at = 0, size; journal->size - at >= JOURNAL_OVERHEAD; at += size) {
        size = (size_t)read_u32(journal->data + at) + JOURNAL_OVERHEAD;
        if (size > journal->size - at)
            return;
        mend_checksum(journal->data + at, size - sizeof(uint64_t));
    }
}

/* A block of its own, so that a read past either end is caught. */
static struct bytes copy_of(const uint8_t *data, size_t size)
{
    return (struct bytes){size ? memcpy(malloc(size), data, size) : NULL, size};
}

static void ask(struct model *model, const char *op, const char *members)
{
    char line[512];
    int size = snprintf(line, sizeof line, "{\"op\":\"%s\",\"session\":\"s\"%s}", op, members);
    serve_stream(model, line, (size_t)size);
}

static void learn_vector(struct model *model, const char *member, const char *rest)
{
    char members[256];
    int size = snprintf(members, sizeof members, ",\"%s\":[0.5", member);
    for (size_t i = 1; i < matlunch_config_of(model->learner)->n; i++)
        size += snprintf(members + size, sizeof members - (size_t)size, ",0.125");
    snprintf(members + size, sizeof members - (size_t)size, "]%s", rest);
    ask(model, "update", members);
}

static void use(struct model *model)
{
    ask(model, "stats", "");
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++) {
        char want[64];
        snprintf(want, sizeof want, ",\"binary\":true,\"want\":[\"%s\"]",
                 matlunch_field_name(field));
        ask(model, "predict", want);
    }
    learn_vector(model, "x", ",\"want\":[\"distance\",\"contributions\"]");
    learn_vector(model, "x", ",\"binary\":true");
    learn_vector(model, "x", ",\"y\":1");
    learn_vector(model, "loss", "");
    ask(model, "update", ",\"outcome\":1");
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
    if (snapshot.size >= sizeof(uint64_t))
        mend_checksum(snapshot.data, snapshot.size - sizeof(uint64_t));
    mend_journal(&journal);

    struct outline outline;
    struct model model = {0};
    struct fault fault;
    if (snapshot_peek(snapshot.data, snapshot.size, &outline, &fault) &&
        outline_is_small(&outline) &&
        snapshot_decode(snapshot.data, snapshot.size, &model, &fault)) {
        /* A refused record leaves the learner as it was, and so fit to use. */
        journal_replay(&journal, model.learner, &fault);
        use(&model);
    }
    model_clear(&model);
    free(snapshot.data);
    free(journal.data);
    return 0;
}
