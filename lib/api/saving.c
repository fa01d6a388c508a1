/* Saved state and records: a format number, and then sections. docs/library.md lists them. */
#include "lib/api/format1.h"
#include "lib/api/learner.h"
#include "lib/api/settings.h"
#include "lib/api/types.h"
#include "lib/play/block.h"

#include <inttypes.h>
#include <string.h>

static const char magic[8] = {'m', 'a', 't', 'l', 'u', 'n', 'c', 'h'};

enum {
    STATE_START = sizeof magic + sizeof(uint32_t),
    /* All that is written here, and not by the family. */
    COMMON_STATE_BOUND = STATE_START + SECTION_LIMIT * (SECTION_OVERHEAD + sizeof(uint64_t)) +
                         sizeof(struct ledger) + sizeof(struct history),
};

_Static_assert(sizeof(struct matlunch_point) == 24, "the history is stored as it is");

static size_t write_state(const struct matlunch *learner, void *state)
{
    struct writer writer = {state, 0};
    writer_append(&writer, magic, sizeof magic);
    writer_append(&writer, &(uint32_t){STORED_FORMAT}, sizeof(uint32_t));
    settings_save(&learner->config, &writer);
    writer_put(&writer, "ledger", &learner->ledger, sizeof learner->ledger);
    writer_put(&writer, "history", learner->history.marks,
               learner->history.count * sizeof *learner->history.marks);
    learner->type->family->save(learner, &writer);
    return writer.size;
}

size_t matlunch_state_size(const struct matlunch *learner)
{
    return write_state(learner, NULL);
}

void matlunch_save(struct matlunch *learner, void *state)
{
    write_state(learner, state);
}

size_t matlunch_state_bound_of(const struct matlunch_config *config)
{
    const struct learner_type *type = type_named(config->learner);
    return COMMON_STATE_BOUND + settings_scale_bound(config) +
           type->family->state_bound(type, config);
}

size_t matlunch_state_bound(enum matlunch_space space, size_t n)
{
    struct matlunch_config largest = {.space = space, .n = n, .k = n, .center = MATLUNCH_ON};
    size_t most = 0;
    for (size_t i = 0; (largest.learner = matlunch_learner_name(i)); i++) {
        size_t bound = type_at(i)->spaces & 1U << space ? matlunch_state_bound_of(&largest) : 0;
        most = bound > most ? bound : most;
    }
    return most;
}

size_t matlunch_record_bound(const struct matlunch_config *config, enum matlunch_trial_kind kind)
{
    const struct learner_type *type = type_named(config->learner);
    return RECORD_START + SECTION_OVERHEAD + sizeof(struct ledger) +
           type->family->record_bound(type, config, kind);
}

struct matlunch_cost matlunch_block_cost(const struct matlunch_config *config, size_t rows)
{
    struct matlunch_cost cost = block_cost(config, rows);
    cost.record += matlunch_record_bound(config, MATLUNCH_X);
    return cost;
}

static enum matlunch_status refuse_format(const char *what, uint32_t format,
                                          struct matlunch_error *error)
{
    return REFUSE(error, MATLUNCH_NEWER_FORMAT,
                  "the %s has format %" PRIu32
                  " and this release reads up to %d; use a later release",
                  what, format, STORED_FORMAT);
}

static bool read_ledger(const struct matlunch *learner, struct sections *sections,
                        struct ledger *ledger)
{
    *ledger = (struct ledger){.t = UINT64_MAX};
    return sections_copy(sections, "ledger", ledger, sizeof *ledger) &&
           ledger_is_sound(ledger, learner->config.half_life > 0, learner->traits.comparator);
}

static bool read_history(struct matlunch *learner, struct sections *saved)
{
    struct history *history = &learner->history;
    const struct section *section = sections_take(saved, "history");
    size_t size = section && section->size <= sizeof history->marks ? section->size : 0;
    history->count = size / sizeof *history->marks;
    if (!sections_copy(saved, "history", history->marks, history->count * sizeof *history->marks) ||
        !history_is_sound(history, learner->ledger.t))
        return false;
    history_note(history, &learner->ledger); /* now, so that no read changes it */
    return true;
}

static enum matlunch_status read_config(const char *state, size_t size, struct format1 *room,
                                        struct sections *saved, struct matlunch_config *config,
                                        struct matlunch_error *error)
{
    uint32_t format;
    if (size < STATE_START || memcmp(state, magic, sizeof magic) != 0)
        return REFUSE(error, MATLUNCH_DAMAGED, "this is not the saved state of a learner");
    memcpy(&format, state + sizeof magic, sizeof format);
    if (format > STORED_FORMAT)
        return refuse_format("saved state", format, error);
    if (!(format == 1 ? format1_read_state(state, size, room, saved)
                      : format && sections_read(saved, state + STATE_START, size - STATE_START)))
        return refuse_state(error, "its length does not fit its contents");

    *config = (struct matlunch_config){0};
    enum matlunch_status status = settings_load(saved, config, error);
    struct matlunch_error cause;
    return status || !matlunch_resolve(config, &cause) ? status
                                                       : refuse_state(error, cause.message);
}

enum matlunch_status matlunch_peek(const void *state, size_t size, struct matlunch_config *config,
                                   struct matlunch_error *error)
{
    struct format1 room;
    struct sections saved;
    enum matlunch_status status = read_config(state, size, &room, &saved, config, error);
    config->scale = NULL;
    return status;
}

enum matlunch_status matlunch_load(const void *state, size_t size, struct matlunch **learner,
                                   struct matlunch_error *error)
{
    *learner = NULL;
    struct format1 room;
    struct sections saved;
    struct matlunch_config config;
    enum matlunch_status status = read_config(state, size, &room, &saved, &config, error);
    if (status)
        return status;
    struct matlunch *loaded = learner_allocate(&config);
    if (!loaded)
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    status = read_ledger(loaded, &saved, &loaded->ledger) && read_history(loaded, &saved)
                 ? loaded->type->family->open(loaded, &saved, error)
                 : refuse_state(error, "its totals are impossible");
    if (!status)
        status = sections_refuse_unknown(&saved, error);
    if (status)
        matlunch_free(loaded);
    else
        *learner = loaded;
    return status;
}

/* A record of format 1 starts with t as a u64, so it has 0 where later ones have their format. */
enum matlunch_status matlunch_replay(struct matlunch *learner, const void *record, size_t size,
                                     struct matlunch_error *error)
{
    const char *bytes = record;
    if (size < RECORD_START)
        return refuse_record(learner, error);
    uint8_t format = bytes[RECORD_START - 1];
    if (format && memcmp(bytes, RECORD_MAGIC, sizeof RECORD_MAGIC) != 0)
        return refuse_record(learner, error);
    if (format > STORED_FORMAT)
        return refuse_format("record", format, error);

    struct format1 room;
    struct sections sections;
    struct ledger next;
    if (!(format ? sections_read(&sections, bytes + RECORD_START, size - RECORD_START)
                 : format1_read_record(learner, bytes, size, &room, &sections)) ||
        !read_ledger(learner, &sections, &next))
        return refuse_record(learner, error);
    enum matlunch_status status = learner->type->family->replay(learner, &sections, &next, error);
    if (!status) {
        learner->ledger = next;
        history_note(&learner->history, &next);
    }
    return status;
}
