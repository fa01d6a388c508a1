#include "tests/fuzz/harness.h"

#include "daemon/store/errand.h"
#include "protocol/snapshot.h"

#include <cblas.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_DIMENSION = 24,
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
    return config->n <= SMALL_DIMENSION &&
           (config->horizon <= SHORT_HORIZON || strcmp(config->learner, "minimax") != 0);
}

static struct bytes take_snapshot(const struct model *model)
{
    if (!model->learner)
        return (struct bytes){0};
    struct outline outline = model_outline(model);
    struct bytes snapshot = {malloc(snapshot_size(model)), snapshot_size(model)};
    REQUIRE(snapshot.size <= snapshot_bound(&outline));
    snapshot_encode(model, snapshot.data);
    return snapshot;
}

static bool same_bytes(const struct bytes *a, const struct bytes *b)
{
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

/* What the store would hold must load, and give the totals that were acknowledged. */
static void check_recovery(const struct model *model, const struct bytes *snapshot,
                           const struct record *record)
{
    struct model copy = {0};
    struct fault fault;
    REQUIRE(snapshot_decode(snapshot->data, snapshot->size, &copy, &fault));
    if (record)
        REQUIRE(matlunch_replay(copy.learner, record->bytes, record->size, NULL) == MATLUNCH_OK);
    struct matlunch_totals served = matlunch_totals_of(model->learner);
    struct matlunch_totals recovered = matlunch_totals_of(copy.learner);
    REQUIRE(served.t == recovered.t && served.total_loss == recovered.total_loss &&
            served.best_loss == recovered.best_loss);
    model_clear(&copy);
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
        .max_dimension = SMALL_DIMENSION,
    };
    struct cost cost = plan_cost(request, &subject);
    if (cost.creates && !outline_is_small(&cost.outline))
        return;

    struct record record = {.bytes = cost.record ? malloc(cost.record) : NULL};
    struct reply reply = {0};
    struct bytes before = take_snapshot(model);
    enum effect effect = serve(request, &subject, &record, &reply);
    struct bytes after = take_snapshot(model);

    check_reply(&reply, cost.reply);
    if (effect == EFFECT_NONE)
        REQUIRE(same_bytes(&before, &after));
    if (effect == EFFECT_LEARNED)
        check_recovery(model, &before, &record);
    if (effect == EFFECT_LEARNED || effect == EFFECT_CREATED)
        check_recovery(model, &after, NULL);
    free(before.data);
    free(after.data);
    free(record.bytes);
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
    } else if (request.op >= OP_OPEN) {
        attachment->bytes = attachment->size ? calloc(1, attachment->size) : NULL;
        framer_take(framer, attachment->bytes, attachment->size);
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
