#include "protocol/snapshot.h"

#include "protocol/bytes.h"
#include "protocol/fields.h"
#include "protocol/format1.h"
#include "protocol/limits.h"

#include <stdlib.h>
#include <xxhash.h>

static const char MAGIC[8] = {'M', 'A', 'T', 'L', 'U', 'N', 'C', 'H'};

enum {
    HEADER_SIZE = sizeof MAGIC + sizeof(uint32_t),
    OVERHEAD = 256 + MAX_CURSOR, /* the most bytes besides the names and the state */
};

/* ---- Writing ---- */

static void put_names(struct writer *writer, const char *section, const struct features *names)
{
    if (names)
        writer_put(writer, section, names->text, names->text_size);
}

size_t snapshot_encode(const struct model *model, enum snapshot_use use, void *to)
{
    struct writer writer = {.bytes = to};
    writer_append(&writer, MAGIC, sizeof MAGIC);
    writer_append(&writer, &(uint32_t){SNAPSHOT_FORMAT}, sizeof(uint32_t));
    writer_put(&writer, "want", &model->want, sizeof model->want);
    put_names(&writer, "features", model->features);
    put_names(&writer, "original_features", model->original);
    put_names(&writer, "retired_features", model->retired);
    if (model->has_cursor)
        writer_put(&writer, "cursor", model->cursor, strlen(model->cursor));
    if (use == FOR_THE_STORE) {
        writer_put(&writer, "revision", &model->revision, sizeof model->revision);
        writer_put(&writer, "instance", &(uint64_t){strtoull(model->instance, NULL, 16)},
                   sizeof(uint64_t));
    }
    size_t state_size = matlunch_state_size(model->learner);
    writer_begin(&writer, "state", state_size);

    size_t checked = writer.size + state_size;
    if (to) {
        matlunch_save(model->learner, writer.bytes + writer.size);
        write_u64(writer.bytes + checked, XXH3_64bits(to, checked));
    }
    return checked + CHECKSUM_SIZE;
}

size_t snapshot_bound(const struct outline *outline)
{
    return OVERHEAD + outline->names_size + outline->extra +
           matlunch_state_bound_of(&outline->config);
}

size_t snapshot_limit(size_t max_dimension)
{
    size_t matrix = matlunch_state_bound(MATLUNCH_COMPLEX, max_dimension);
    size_t classical = matlunch_state_bound(MATLUNCH_CLASSICAL, MAX_CLASSICAL_DIMENSION);
    return OVERHEAD + MAX_LINE + (matrix > classical ? matrix : classical);
}

/* ---- Reading ---- */

static bool refuse_damage(struct fault *fault, const char *symptom)
{
    return refuse(fault, FAULT_BAD_REQUEST, "the snapshot is damaged: %s", symptom);
}

/* The sections that every snapshot has, or that decide its size. */
struct parts {
    struct sections all;
    struct section state, features; /* empty if absent */
};

static bool split(const char *bytes, size_t size, struct parts *parts, struct fault *fault)
{
    if (size < HEADER_SIZE + CHECKSUM_SIZE || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "these bytes are not a snapshot, such as export returns");
    uint32_t format = read_u32(bytes + sizeof MAGIC);
    if (format == 0 || format > SNAPSHOT_FORMAT)
        return refuse_format(fault, "snapshot", format);
    size_t checked = size - CHECKSUM_SIZE;
    if (!(format == 1 ? format1_read_snapshot(bytes, checked, &parts->all)
                      : sections_read(&parts->all, bytes + HEADER_SIZE, checked - HEADER_SIZE)))
        return refuse_damage(fault, "its parts do not add up to its length");
    const struct section *state = sections_take(&parts->all, "state");
    const struct section *features = sections_take(&parts->all, "features");
    parts->state = state ? *state : (struct section){0};
    parts->features = features ? *features : (struct section){.bytes = ""};
    if (!state || parts->features.size > MAX_LINE)
        return refuse_damage(fault, "its parts make no sense");
    return true;
}

bool snapshot_peek(const void *bytes, size_t size, struct outline *outline, struct fault *fault)
{
    struct parts parts = {0};
    struct matlunch_error error;
    if (!split(bytes, size, &parts, fault))
        return false;
    *outline = (struct outline){.names_size = parts.features.size};
    if (!library_agrees(
            matlunch_peek(parts.state.bytes, parts.state.size, &outline->config, &error), &error,
            fault))
        return false;
    size_t bound = snapshot_bound(outline);
    outline->extra = size > bound ? size - bound : 0;
    return true;
}

static bool take_names(struct sections *sections, const char *name, struct features **names,
                       struct fault *fault)
{
    const struct section *section = sections_take(sections, name);
    return !section || features_from_text(section->bytes, section->size, names, fault);
}

static bool build_model(struct parts *parts, struct model *model, struct fault *fault)
{
    struct matlunch_error error;
    const struct section *state = &parts->state, *features = &parts->features;
    if (!library_agrees(matlunch_load(state->bytes, state->size, &model->learner, &error), &error,
                        fault) ||
        !take_names(&parts->all, "features", &model->features, fault) ||
        !take_names(&parts->all, "original_features", &model->original, fault) ||
        !take_names(&parts->all, "retired_features", &model->retired, fault))
        return false;
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    if (model->features && model->features->count != config->n)
        return refuse_damage(fault, "it does not name n features");
    if ((model->original || model->retired) && !(model->features && is_blend(config)))
        return refuse_damage(fault, "only a blend with features can have former ones");

    /* A stored session that was given no instance must have the same one at every load. */
    uint64_t instance =
        XXH3_64bits_withSeed(features->bytes, features->size, config->seed + config->n);
    model->revision = matlunch_totals_of(model->learner).t;
    if (!sections_copy(&parts->all, "instance", &instance, sizeof instance) ||
        !sections_copy(&parts->all, "want", &model->want, sizeof model->want) ||
        !sections_copy(&parts->all, "revision", &model->revision, sizeof model->revision))
        return refuse_damage(fault, "a section has the wrong size");
    model_set_instance(model, instance);
    model->standing = fields_standing(config);
    if (model->want >= WANT(MATLUNCH_FIELD_COUNT))
        return refuse(fault, FAULT_BAD_REQUEST,
                      "the snapshot wants a field that is newer than this release; upgrade "
                      "matlunchd");
    return model_read_cursor(model, &parts->all, fault) &&
           library_agrees(sections_refuse_unknown(&parts->all, &error), &error, fault) &&
           fields_exist(config, model->want, fault);
}

bool snapshot_decode(const void *bytes, size_t size, struct model *model, struct fault *fault)
{
    struct parts parts = {0};
    if (!split(bytes, size, &parts, fault))
        return false;
    size_t checked = size - CHECKSUM_SIZE;
    if (XXH3_64bits(bytes, checked) != read_u64((const char *)bytes + checked))
        return refuse_damage(fault, "its checksum is wrong");
    if (build_model(&parts, model, fault))
        return true;
    model_clear(model);
    return false;
}
