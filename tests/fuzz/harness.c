#include "tests/fuzz/harness.h"

#include "daemon/store/store_request.h"
#include "protocol/bytes.h"
#include "protocol/journal.h"
#include "protocol/snapshot.h"

#include <cblas.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    SMALL_DIMENSION = 42,    /* enough for resolvents, and for a sum that is kept lazily */
    LEADING_DIMENSION = 192, /* the least for a sum that keeps its leading pairs */
    SHORT_HORIZON = 200,
    SMALL_ATTACHMENT = 1 << 16,
};

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    openblas_set_num_threads(1);
    json_object_seed(1);
    REQUIRE(sodium_init() >= 0);
    return 0;
}

void report_broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: broken: %s\n", file, line, condition);
    abort();
}

bool outline_is_small(const struct outline *outline)
{
    const struct matlunch_config *config = &outline->config;
    bool is_leading = config->n == LEADING_DIMENSION && strcmp(config->learner, "pca") == 0;
    return (config->n <= SMALL_DIMENSION || is_leading) && config->baseline <= SHORT_HORIZON * 2 &&
           (config->horizon <= SHORT_HORIZON || strcmp(config->learner, "minimax") != 0);
}

void mend_checksum(char *bytes, size_t size)
{
    if (size >= CHECKSUM_SIZE)
        write_u64(bytes + size - CHECKSUM_SIZE, XXH3_64bits(bytes, size - CHECKSUM_SIZE));
}

static struct bytes take_snapshot(const struct model *model)
{
    if (!model->learner)
        return (struct bytes){0};
    struct outline outline = model_outline(model);
    size_t size = snapshot_encode(model, FOR_THE_STORE, NULL);
    struct bytes snapshot = {malloc(size), size};
    REQUIRE(size <= snapshot_bound(&outline));
    snapshot_encode(model, FOR_THE_STORE, snapshot.data);
    return snapshot;
}

static bool same_bytes(const struct bytes *a, const struct bytes *b)
{
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

static bool same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

/* What the store would hold must load, and give what was acknowledged. */
static void check_recovery(const struct model *model, const struct bytes *snapshot,
                           const struct bytes *journal)
{
    struct model copy = {0};
    struct fault fault;
    REQUIRE(snapshot_decode(snapshot->data, snapshot->size, &copy, &fault));
    REQUIRE(journal_replay(journal->data, journal->size, &copy, &fault));
    struct matlunch_totals served = matlunch_totals_of(model->learner);
    struct matlunch_totals recovered = matlunch_totals_of(copy.learner);
    REQUIRE(served.t == recovered.t && served.total_loss == recovered.total_loss &&
            same_number(served.best_loss, recovered.best_loss));
    REQUIRE(model->revision == copy.revision && strcmp(model->instance, copy.instance) == 0);
    REQUIRE(model->has_cursor == copy.has_cursor && strcmp(model->cursor, copy.cursor) == 0);
    model_clear(&copy);
}

static bool is_small(const struct request *request, const struct cost *cost)
{
    const struct attachment *attachment = &request->attachment;
    struct outline other;
    struct fault fault;
    if (snapshot_peek(attachment->bytes, attachment->size, &other, &fault) &&
        !outline_is_small(&other))
        return false;
    return !cost->outline.config.n || outline_is_small(&cost->outline);
}

static size_t memory_of(const struct model *model)
{
    struct outline outline = model_outline(model);
    return outline_memory(&outline);
}

static void check_reply(struct reply *reply, size_t reserved)
{
    REQUIRE(reply->line && reply->line_size + reply->attachment_size <= reserved);
    REQUIRE(memchr(reply->line, '\n', reply->line_size) == reply->line + reply->line_size - 1);
    reply_clear(reply);
}

static void serve_checked(struct model *model, const struct request *request)
{
    struct subject subject = {
        .exists = model->learner != NULL,
        .t = model->learner ? matlunch_totals_of(model->learner).t : 0,
        .model = model,
        .max_dimension = LEADING_DIMENSION,
        .room = 4 << 20,
    };
    struct cost cost = op_cost(request, &subject);
    if (!is_small(request, &cost))
        return;

    struct bytes entry = {.data = cost.record ? malloc(cost.record + JOURNAL_OVERHEAD) : NULL};
    struct record record = {.bytes = entry.data ? journal_record_at(entry.data) : NULL};
    struct reply reply = {0};
    struct bytes before = take_snapshot(model);
    enum effect effect = op_serve(request, &subject, &record, &reply);
    struct bytes after = take_snapshot(model);

    check_reply(&reply, cost.reply);
    if (effect == EFFECT_NONE)
        REQUIRE(same_bytes(&before, &after));
    if (effect == EFFECT_RECORDED) {
        REQUIRE(record.size <= cost.record);
        entry.size = journal_seal(entry.data, record.size, request->cursor);
        check_recovery(model, &before, &entry);
    }
    if (effect != EFFECT_NONE && model->learner) {
        /* An imported blend's keys are only estimated until it is built. */
        REQUIRE((request->given & MEMBER_SNAPSHOT && is_blend(&cost.outline.config)) ||
                memory_of(model) <= outline_memory(&cost.outline) + cost.growth);
        check_recovery(model, &after, &(struct bytes){0});
    }
    free(before.data);
    free(after.data);
    free(entry.data);
}

static void serve_line(struct model *model, const struct line *line, struct framer *framer)
{
    struct request request = {0};
    struct attachment *attachment = &request.attachment;
    struct fault fault;
    if (!request_decode(&request, line, SMALL_ATTACHMENT, &fault)) {
        struct reply reply = {0};
        reply_fault(&reply, &request, &fault);
        check_reply(&reply, REPLY_TEXT_BOUND);
    } else if (request.op > OP_LIST && attachment->size <= SMALL_ATTACHMENT) {
        attachment->bytes = attachment->size ? calloc(1, attachment->size) : NULL;
        framer_take(framer, attachment->bytes, attachment->size);
        if (request.given & MEMBER_SNAPSHOT)
            mend_checksum(attachment->bytes, attachment->size);
        serve_checked(model, &request);
    }
    request_clear(&request);
}

void serve_stream(struct model *model, const void *bytes, size_t size)
{
    struct framer framer = {.bytes = (char *)bytes, .end = size, .has_begun = true};
    struct line line;
    struct fault fault;
    while (size > 0 && framer_next(&framer, true, &line, &fault) == FRAME_LINE)
        serve_line(model, &line, &framer);
}
