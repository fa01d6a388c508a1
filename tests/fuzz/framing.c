/* The input is a byte of choices, and then what a peer sends. However that is cut into reads, the
 * same calls must come of it, and all their memory must be given back. */
#include "daemon/net/intake.h"
#include "tests/fuzz/harness.h"

#include <sodium.h>
#include <string.h>
#include <xxhash.h>

static const char TOKEN[] = "sixteen letters!";

struct peer {
    const uint8_t *data;
    size_t size;
    size_t most; /* bytes in one read */
};

static void send_some(struct peer *peer, struct intake *intake)
{
    uv_buf_t buffer = intake_buffer(intake);
    REQUIRE(buffer.len > 0);
    size_t size = peer->size < peer->most ? peer->size : peer->most;
    size = size < buffer.len ? size : buffer.len;
    memcpy(buffer.base, peer->data, size);
    intake_received(intake, size);
    intake->at_end = size == 0;
    peer->data += size;
    peer->size -= size;
}

static uint64_t digest_call(const struct call *call, uint64_t digest)
{
    const struct attachment *attachment = &call->request.attachment;
    digest = XXH3_64bits_withSeed(call->reply.line, call->reply.line_size, digest);
    return XXH3_64bits_withSeed(attachment->bytes, attachment->size, digest + call->request.op);
}

static uint64_t digest_stream(struct runtime *runtime, const struct access_policy *policy,
                              struct peer peer)
{
    struct task owner = {0};
    struct pipeline pipeline = {.runtime = runtime, .owner = &owner};
    struct intake intake;
    intake_init(&intake, policy, &pipeline);

    uint64_t digest = 0;
    while (!intake.is_over) {
        if (intake.wants_bytes)
            send_some(&peer, &intake);
        intake_pump(&intake);
        for (; pipeline.first; pipeline_pop(&pipeline)) {
            REQUIRE(intake.is_trusted || pipeline.first->reply.fault != FAULT_NONE);
            digest = digest_call(pipeline.first, digest);
        }
    }
    REQUIRE(intake_release(&intake));
    REQUIRE(runtime->memory.used[FOR_BUFFERS] == 0 && pipeline.input_memory == 0 &&
            pipeline.output_memory == 0);
    chains_clear(&pipeline.chains);
    task_cancel(runtime, &owner);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct runtime runtime;
    if (!runtime.threads)
        REQUIRE(runtime_open(&runtime, 1, 64 << 20));
    /* A longer line would go to a worker. */
    if (size == 0 || size > 64 << 10)
        return 0;

    struct access_policy policy = {.token.is_required = data[0] & 1, .max_attachment = 1 << 16};
    crypto_generichash(policy.token.hash, sizeof policy.token.hash, (const uint8_t *)TOKEN,
                       strlen(TOKEN), NULL, 0);
    struct peer whole = {data + 1, size - 1, size}, in_pieces = whole;
    in_pieces.most = 1 + data[0] / 2;
    REQUIRE(digest_stream(&runtime, &policy, whole) == digest_stream(&runtime, &policy, in_pieces));
    return 0;
}
