/* Saved state: a head, the history, the side vector, the draw, the anchors and the sum. */
#include "lib/saving/stored.h"

#include <inttypes.h>

enum {
    FORMAT_VERSION = 1
};

static const char magic[8] = {'m', 'a', 't', 'l', 'u', 'n', 'c', 'h'};

struct head {
    char magic[sizeof magic];
    uint32_t version;
    uint8_t space;
    uint8_t center;
    uint16_t has_anchors;
    char learner[32]; /* padded with at least one zero */
    uint64_t n;
    uint64_t k;
    uint64_t seed;
    uint64_t horizon;
    double eta;
    double budget;
    double half_life;
    struct ledger ledger;
};

_Static_assert(sizeof(struct head) == 184, "the head is stored as it is, so it has no padding");

static size_t history_size(uint64_t t)
{
    return history_length(t) * sizeof(struct history_mark);
}

static size_t state_size(const struct matlunch_config *config, uint64_t t, bool has_anchors)
{
    size_t doubles = side_length(config) + sum_packed_length(config->space, config->n);
    return sizeof(struct head) + history_size(t) + stored_vectors_size(config, has_anchors) +
           doubles * sizeof(double);
}

size_t matlunch_state_size(const struct matlunch *learner)
{
    return state_size(&learner->config, learner->ledger.t, learner->has_anchors);
}

size_t matlunch_state_bound(enum matlunch_space space, size_t n)
{
    const struct matlunch_config shape = {.space = space, .n = n};
    size_t anchors = space == MATLUNCH_CLASSICAL ? 0 : matrix_length(&shape);
    size_t side_or_draw = vector_length(&shape);
    return sizeof(struct head) + sizeof(struct history) +
           (side_or_draw + anchors + sum_packed_length(space, n)) * sizeof(double);
}

void matlunch_save(struct matlunch *learner, void *state)
{
    const struct matlunch_config *config = &learner->config;
    struct head head = {
        .version = FORMAT_VERSION,
        .space = config->space,
        .center = config->center,
        .has_anchors = learner->has_anchors,
        .n = config->n,
        .k = config->k,
        .seed = config->seed,
        .horizon = config->horizon,
        .eta = config->eta,
        .budget = config->budget,
        .half_life = config->half_life,
        .ledger = learner->ledger,
    };
    memcpy(head.magic, magic, sizeof magic);
    strncpy(head.learner, config->learner, sizeof head.learner - 1);

    char *cursor = stored_put(state, &head, sizeof head);
    cursor = stored_put(cursor, learner->history.marks, history_size(head.ledger.t));
    cursor = stored_put(cursor, learner->side, side_length(config) * sizeof(double));
    cursor = stored_put_vectors(learner, learner->has_anchors, cursor);
    learner->rule->engine->pack(learner, cursor);
}

static enum matlunch_status damaged(struct matlunch_error *error, const char *cause)
{
    return REFUSE(error, MATLUNCH_DAMAGED, "the saved state is damaged: %s", cause);
}

static enum matlunch_status read_config(const struct head *head, struct matlunch_config *config,
                                        struct matlunch_error *error)
{
    if (head->learner[sizeof head->learner - 1])
        return damaged(error, "its learner's name has no end");
    struct matlunch_config read = {
        .learner = head->learner,
        .space = head->space,
        .center = head->center,
        .n = head->n,
        .k = head->k,
        .seed = head->seed,
        .horizon = head->horizon,
        .eta = head->eta,
        .budget = head->budget,
        .half_life = head->half_life,
    };
    struct matlunch_error cause;
    if (matlunch_resolve(&read, &cause))
        return damaged(error, cause.message);
    if (read.k != head->k || read.center != head->center)
        return damaged(error, "its settings are incomplete");
    *config = read;
    return MATLUNCH_OK;
}

/* Checks all that the head alone can show, the size included. */
static enum matlunch_status read_head(const void *state, size_t size, struct head *head,
                                      struct matlunch_config *config, struct matlunch_error *error)
{
    *head = (struct head){0};
    stored_get(state, head, size < sizeof *head ? size : sizeof *head);
    if (memcmp(head->magic, magic, sizeof magic) != 0)
        return REFUSE(error, MATLUNCH_DAMAGED, "this is not the saved state of a learner");
    if (head->version > FORMAT_VERSION)
        return REFUSE(error, MATLUNCH_NEWER_FORMAT,
                      "the saved state has format %" PRIu32
                      " and this release reads format %d; use a later release",
                      head->version, FORMAT_VERSION);
    if (size < sizeof *head)
        return damaged(error, "it is cut short");
    if (head->version != FORMAT_VERSION || head->has_anchors > 1)
        return damaged(error, "its format is unknown");
    enum matlunch_status status = read_config(head, config, error);
    if (status)
        return status;
    if (!stored_ledger_is_sound(config, &head->ledger))
        return damaged(error, "its totals are impossible");
    if (size != state_size(config, head->ledger.t, head->has_anchors))
        return damaged(error, "its length does not fit its settings");
    return MATLUNCH_OK;
}

enum matlunch_status matlunch_peek(const void *state, size_t size, struct matlunch_config *config,
                                   struct matlunch_error *error)
{
    struct head head;
    return read_head(state, size, &head, config, error);
}

static enum matlunch_status read_body(struct matlunch *learner, const struct head *head,
                                      const char *cursor, struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    uint64_t t = head->ledger.t;
    learner->ledger = head->ledger;
    cursor = stored_get(cursor, learner->history.marks, history_size(t));
    cursor = stored_get(cursor, learner->side, side_length(config) * sizeof(double));
    if (!history_is_sound(&learner->history, t) || !stored_side_is_sound(config, learner->side) ||
        !stored_vectors_are_sound(config, head->has_anchors, cursor))
        return damaged(error, "its history or one of its vectors is impossible");
    if (head->has_anchors && !learner_reserve(&learner->anchors, frame_length(config)))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    cursor = stored_get_vectors(learner, head->has_anchors, cursor);

    double limit = stored_steps_are_small(config) ? 2 * (double)t : ENTRY_LIMIT;
    if (values_peak(cursor, sum_packed_length(config->space, config->n)) > limit ||
        !learner->rule->engine->unpack(learner, cursor))
        return damaged(error, "its trials cannot add up to its sum");
    return MATLUNCH_OK;
}

enum matlunch_status matlunch_load(const void *state, size_t size, struct matlunch **learner,
                                   struct matlunch_error *error)
{
    *learner = NULL;
    struct head head;
    struct matlunch_config config;
    enum matlunch_status status = read_head(state, size, &head, &config, error);
    if (status)
        return status;
    struct matlunch *loaded = learner_allocate(&config);
    if (!loaded)
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    status = read_body(loaded, &head, (const char *)state + sizeof head, error);
    if (status)
        matlunch_free(loaded);
    else
        *learner = loaded;
    return status;
}
