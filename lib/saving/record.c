#include "lib/saving/record.h"

#include "lib/fields/distance.h"
#include "lib/saving/stored.h"

#include <inttypes.h>
#include <math.h>

/* The draw, the anchors if they moved, and the increment's values follow it. */
struct head {
    struct ledger ledger;
    uint16_t kind; /* an enum term_kind */
    uint16_t has_anchors;
    uint32_t index;
    double scale;
    double label;
};

_Static_assert(sizeof(struct head) == 104, "the head is stored as it is, so it has no padding");
_Static_assert(TERM_DYAD == 0 && TERM_MATRIX == 1 && TERM_BASIS == 2, "records hold these values");

static bool is_square(const struct matlunch_config *config, enum term_kind kind)
{
    return kind == TERM_MATRIX && config->space != MATLUNCH_CLASSICAL;
}

/* The bytes of row i in the lower triangle. */
static size_t row_size(const struct matlunch_config *config, size_t i)
{
    return (i + 1) * number_length(config) * sizeof(double);
}

static size_t values_size(const struct matlunch_config *config, enum term_kind kind)
{
    if (is_square(config, kind))
        return config->n * row_size(config, config->n) / 2;
    return kind == TERM_BASIS ? 0 : vector_length(config) * sizeof(double);
}

static size_t record_size(const struct matlunch_config *config, enum term_kind kind,
                          bool has_anchors)
{
    return sizeof(struct head) + stored_vectors_size(config, has_anchors) +
           values_size(config, kind);
}

size_t matlunch_record_bound(const struct matlunch_config *config, enum matlunch_trial_kind kind)
{
    if (kind == MATLUNCH_OUTCOME)
        return record_size(config, TERM_BASIS, true);
    return record_size(config, kind == MATLUNCH_X ? TERM_DYAD : TERM_MATRIX, true);
}

size_t record_write(const struct matlunch *learner, const struct round *round, bool anchored,
                    void *record)
{
    const struct matlunch_config *config = &learner->config;
    const struct term *increment = &round->increment;
    struct head head = {
        .ledger = learner->ledger,
        .kind = increment->kind,
        .has_anchors = anchored,
        .index = increment->index,
        .scale = increment->scale,
        .label = round->label,
    };
    char *cursor = stored_put(record, &head, sizeof head);
    cursor = stored_put_vectors(learner, anchored, cursor);
    if (is_square(config, increment->kind))
        for (size_t i = 0; i < config->n; i++)
            cursor = stored_put(cursor, increment->values + i * vector_length(config),
                                row_size(config, i));
    else
        cursor = stored_put(cursor, increment->values, values_size(config, increment->kind));
    return (size_t)(cursor - (char *)record);
}

/* Whether a trial of this learner can have an increment of that kind. */
static bool kind_is_possible(const struct matlunch *learner, unsigned kind)
{
    const struct matlunch_config *config = &learner->config;
    if (config->space == MATLUNCH_CLASSICAL)
        return kind == TERM_MATRIX || (kind == TERM_BASIS && !learner->side);
    if (config->center == MATLUNCH_ON)
        return kind == TERM_DYAD;
    unsigned trials = learner->rule->game->trials;
    if (kind == TERM_BASIS)
        return learner->rule->game->scales_x;
    return kind == TERM_DYAD ||
           (kind == TERM_MATRIX && trials & (1 << MATLUNCH_LOSS | 1 << MATLUNCH_MATRIX));
}

static bool head_is_sound(const struct matlunch *learner, const struct head *head, size_t size)
{
    const struct matlunch_config *config = &learner->config;
    return kind_is_possible(learner, head->kind) && head->has_anchors <= 1 &&
           size == record_size(config, head->kind, head->has_anchors) && head->index < config->n &&
           fabs(head->label) <= INPUT_LIMIT && stored_ledger_is_sound(config, &head->ledger);
}

/* Reads the lower triangle, and fills the upper one with its conjugate. */
static void read_square(const struct matlunch_config *config, const char *cursor, double *matrix)
{
    size_t n = config->n;
    size_t width = number_length(config);
    for (size_t i = 0; i < n; i++) {
        double *row = matrix + i * n * width;
        cursor = stored_get(cursor, row, row_size(config, i));
        for (size_t j = 0; j <= i; j++) {
            double *mirror = matrix + (j * n + i) * width;
            mirror[0] = row[j * width];
            if (width == 2)
                mirror[1] = j < i ? -row[j * width + 1] : 0;
        }
    }
}

/* The values go to the learner's scratch. */
static struct term read_increment(struct matlunch *learner, const struct head *head,
                                  const char *cursor)
{
    const struct matlunch_config *config = &learner->config;
    struct term increment = {.kind = head->kind, .scale = head->scale, .index = head->index};
    if (is_square(config, increment.kind)) {
        read_square(config, cursor, learner->square);
        increment.values = learner->square;
    } else {
        stored_get(cursor, learner->vector, values_size(config, increment.kind));
        increment.values = learner->vector;
    }
    return increment;
}

/* Leaves the next side vector in `spare`. */
static bool increment_is_sound(struct matlunch *learner, const struct term *increment, double label)
{
    const struct matlunch_config *config = &learner->config;
    double peak = term_peak(config, increment);
    double scale = fabs(increment->scale);
    if (!(peak <= STEP_LIMIT && scale <= STEP_LIMIT &&
          scale * peak <= (stored_steps_are_small(config) ? 1.5 : STEP_LIMIT)))
        return false;
    side_advance(learner, increment, label, learner->spare);
    return stored_side_is_sound(config, learner->spare);
}

static enum matlunch_status damaged(const struct matlunch *learner, struct matlunch_error *error)
{
    return REFUSE(error, MATLUNCH_DAMAGED, "the record of trial %" PRIu64 " is damaged",
                  learner->ledger.t + 1);
}

enum matlunch_status matlunch_replay(struct matlunch *learner, const void *record, size_t size,
                                     struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    struct head head;
    if (size < sizeof head)
        return damaged(learner, error);
    const char *vectors = stored_get(record, &head, sizeof head);
    if (!head_is_sound(learner, &head, size) ||
        !stored_vectors_are_sound(config, head.has_anchors, vectors))
        return damaged(learner, error);
    if (head.ledger.t != learner->ledger.t + 1)
        return REFUSE(error, MATLUNCH_DAMAGED,
                      "the record is of trial %" PRIu64 ", and the next trial is %" PRIu64,
                      head.ledger.t, learner->ledger.t + 1);
    if ((head.has_anchors && !learner_reserve(&learner->anchors, frame_length(config))) ||
        (is_square(config, head.kind) && !learner_reserve(&learner->square, matrix_length(config))))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    struct term increment =
        read_increment(learner, &head, vectors + stored_vectors_size(config, head.has_anchors));
    if (!increment_is_sound(learner, &increment, head.label))
        return damaged(learner, error);

    learner->rule->engine->accumulate(learner, &increment);
    learner->has_weights = false;
    distance_follow(learner, &increment);
    side_advance(learner, &increment, head.label, learner->side);
    stored_get_vectors(learner, head.has_anchors, vectors);
    learner->ledger = head.ledger;
    history_note(&learner->history, &learner->ledger);
    return MATLUNCH_OK;
}
