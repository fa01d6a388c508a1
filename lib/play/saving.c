#include "lib/play/saving.h"

#include "lib/stages/stages.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert(sizeof(struct stored_term) == 16, "it is stored as it is, so it has no padding");
_Static_assert(TERM_DYAD == 0 && TERM_MATRIX == 1 && TERM_BASIS == 2 && TERM_ROWS == 3,
               "records hold these values");

static size_t sum_size(const struct matlunch_config *config)
{
    return sum_packed_length(config->space, config->n) * sizeof(double);
}

/* Whether no increment of this player has an entry above 1, give or take round-off. */
static bool steps_are_small(const struct player *player)
{
    return player->rule->game->scales_x || rule_requires_range(player->rule, player->config);
}

double player_entry_limit(const struct player *player, uint64_t t)
{
    return steps_are_small(player) ? 2 * (double)t : ENTRY_LIMIT;
}

static bool is_within_horizon(const struct player *player, const struct ledger *ledger)
{
    return !player->rule->ends_at_horizon || ledger->t <= player->config->horizon;
}

/* ---- Saved state ---- */

size_t player_state_bound(const struct learner_type *type, const struct matlunch_config *config)
{
    return stages_stored_bound(rule_of(type), config) + SECTION_OVERHEAD + sum_size(config);
}

void player_save(const struct matlunch *learner, struct writer *writer)
{
    const struct player *player = player_of(learner);
    stages_save(player, false, writer);
    writer_put(writer, "sum", writer->bytes ? sum_triangle(player->sum) : NULL,
               sum_size(player->config));
}

enum matlunch_status player_load(struct player *player, struct sections *saved,
                                 struct matlunch_error *error)
{
    if (!is_within_horizon(player, player->ledger) || !stages_check(player, saved))
        return refuse_state(error, "its count of trials or one of its vectors is impossible");
    stages_load(player, saved);
    const struct section *sum = sections_take(saved, "sum");
    if (!sum || sum->size != sum_size(player->config) ||
        values_peak(sum->bytes, sum->size / sizeof(double)) >
            player_entry_limit(player, player->ledger->t) ||
        !sum_unpack(player->sum, sum->bytes))
        return refuse_state(error, "its trials cannot add up to its sum");
    return MATLUNCH_OK;
}

/* ---- Records ---- */

static bool is_square(const struct matlunch_config *config, enum term_kind kind)
{
    return kind == TERM_MATRIX && config->space != MATLUNCH_CLASSICAL;
}

/* The bytes of row i in the lower triangle. */
static size_t row_size(const struct matlunch_config *config, size_t i)
{
    return (i + 1) * number_length(config) * sizeof(double);
}

size_t stored_values_size(const struct matlunch_config *config, enum term_kind kind)
{
    if (kind == TERM_MATRIX)
        return sum_size(config);
    return kind == TERM_BASIS ? 0 : vector_length(config) * sizeof(double);
}

size_t player_record_bound(const struct learner_type *type, const struct matlunch_config *config,
                           enum matlunch_trial_kind kind)
{
    enum term_kind term = kind == MATLUNCH_X ? TERM_DYAD : TERM_MATRIX;
    return stages_stored_bound(rule_of(type), config) + 2 * SECTION_OVERHEAD +
           sizeof(struct stored_term) +
           stored_values_size(config, kind == MATLUNCH_OUTCOME ? TERM_BASIS : term);
}

/* Each row is stored times the root of its weight, so that the weights need no room. */
static void write_rows(struct player *player, const struct term *block, struct writer *writer)
{
    size_t length = vector_length(player->config);
    for (size_t row = 0; row < block->rows; row++) {
        double root = sqrt(block->weights[row]);
#pragma omp simd
        for (size_t i = 0; i < length; i++)
            player->spare[i] = root * block->values[row * length + i];
        writer_append(writer, player->spare, length * sizeof(double));
    }
}

size_t player_record(const struct matlunch *learner, const struct term *increment, void *record)
{
    const struct matlunch_config *config = &learner->config;
    struct writer writer = record_begin(learner, record);
    stages_save(player_of(learner), true, &writer);
    bool is_block = increment->kind == TERM_ROWS;
    struct stored_term term = {increment->scale, increment->kind,
                               is_block ? increment->rows : increment->index};
    writer_put(&writer, "term", &term, sizeof term);
    size_t size = stored_values_size(config, increment->kind);
    writer_begin(&writer, "values", size * term_rows(increment));
    if (is_block)
        write_rows(player_of(learner), increment, &writer);
    else if (is_square(config, increment->kind))
        for (size_t i = 0; i < config->n; i++)
            writer_append(&writer, increment->values + i * vector_length(config),
                          row_size(config, i));
    else
        writer_append(&writer, increment->values, size);
    return writer.size;
}

/* Whether a trial of this learner can have an increment of that kind. */
static bool kind_is_possible(const struct matlunch *learner, unsigned kind)
{
    if (kind == TERM_ROWS)
        return learner->traits.takes_blocks;
    if (kind == TERM_BASIS)
        return rule_of(learner->type)->game->scales_x;
    if (learner->config.space == MATLUNCH_CLASSICAL)
        return kind == TERM_MATRIX;
    return kind == TERM_DYAD ||
           (kind == TERM_MATRIX &&
            learner->traits.trials & (1 << MATLUNCH_LOSS | 1 << MATLUNCH_MATRIX));
}

/* Reads the lower triangle, and fills the upper one with its conjugate. */
static void read_square(const struct matlunch_config *config, const char *stored, double *matrix)
{
    size_t n = config->n;
    size_t width = number_length(config);
    for (size_t i = 0; i < n; stored += row_size(config, i++)) {
        double *row = memcpy(matrix + i * n * width, stored, row_size(config, i));
        for (size_t j = 0; j <= i; j++) {
            double *mirror = matrix + (j * n + i) * width;
            mirror[0] = row[j * width];
            if (width == 2)
                mirror[1] = j < i ? -row[j * width + 1] : 0;
        }
    }
}

static bool increment_is_sound(const struct matlunch *learner, const struct stored_term *term,
                               const struct section *values, uint64_t rows)
{
    const struct matlunch_config *config = &learner->config;
    if (!values || !kind_is_possible(learner, term->kind) ||
        (term->kind == TERM_ROWS ? term->index != rows : term->index >= config->n || rows != 1) ||
        values->size != rows * stored_values_size(config, term->kind))
        return false;
    double peak =
        term->kind == TERM_BASIS ? 1 : values_peak(values->bytes, values->size / sizeof(double));
    double largest = term->kind == TERM_MATRIX ? peak : peak * peak, scale = fabs(term->scale);
    return largest <= STEP_LIMIT && scale <= STEP_LIMIT &&
           scale * largest <= (steps_are_small(player_of(learner)) ? 1.5 : STEP_LIMIT);
}

/* The values pass through the player's scratch, a block's one row at a time. */
static void accumulate(struct player *player, const struct stored_term *stored, const char *values,
                       uint64_t rows)
{
    const struct matlunch_config *config = player->config;
    struct term term = {.kind = stored->kind == TERM_ROWS ? TERM_DYAD : stored->kind,
                        .scale = stored->scale,
                        .index = stored->index};
    size_t size = stored_values_size(config, term.kind);
    for (size_t row = 0; row < rows; row++) {
        if (is_square(config, term.kind)) {
            read_square(config, values, player->square);
            term.values = player->square;
        } else {
            term.values = memcpy(player->vector, values + row * size, size);
        }
        sum_accumulate(player->sum, row ? 1 : pow(player->keep, (double)rows), &term);
    }
}

enum matlunch_status player_replay(struct matlunch *learner, struct sections *record,
                                   const struct ledger *next, struct matlunch_error *error)
{
    struct player *player = player_of(learner);
    struct stored_term term = {.scale = NAN};
    const struct section *values = sections_take(record, "values");
    uint64_t rows = next->t - learner->ledger.t;
    if (next->t <= learner->ledger.t)
        return REFUSE(error, MATLUNCH_DAMAGED,
                      "the record is of trial %" PRIu64 ", and the next trial is %" PRIu64, next->t,
                      learner->ledger.t + 1);
    if (!is_within_horizon(player, next) || !stages_check(player, record) ||
        !sections_copy(record, "term", &term, sizeof term) ||
        !increment_is_sound(learner, &term, values, rows))
        return refuse_record(learner, error);
    enum matlunch_status status = sections_refuse_unknown(record, error);
    if (status)
        return status;
    if (is_square(player->config, term.kind) &&
        !reserve_doubles(&player->square, matrix_length(player->config)))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);

    if (player->rule->engine->drop_caches)
        player->rule->engine->drop_caches(player);
    accumulate(player, &term, values->bytes, rows);
    player->has_weights = false;
    stages_load(player, record);
    return MATLUNCH_OK;
}
