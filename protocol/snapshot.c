#include "protocol/snapshot.h"

#include "protocol/bytes.h"
#include "protocol/fields.h"
#include "protocol/limits.h"

#include <xxhash.h>

static const char MAGIC[8] = {'M', 'A', 'T', 'L', 'U', 'N', 'C', 'H'};

enum {
    FORMAT = 1,
    FORMAT_AT = 8,
    WANT_AT = 12,
    NAMES_SIZE_AT = 16,
    STATE_SIZE_AT = 24,
    HEADER_SIZE = 32,
    CHECKSUM_SIZE = 8,
    OVERHEAD = HEADER_SIZE + CHECKSUM_SIZE,
};

struct parts {
    uint32_t want;
    const char *names, *state;
    size_t names_size, state_size;
};

size_t snapshot_size(const struct model *model)
{
    return OVERHEAD + model_outline(model).names_size + matlunch_state_size(model->learner);
}

void snapshot_encode(const struct model *model, void *to)
{
    char *bytes = to;
    size_t names_size = model_outline(model).names_size;
    size_t checked = snapshot_size(model) - CHECKSUM_SIZE;
    memcpy(bytes, MAGIC, sizeof MAGIC);
    write_u32(bytes + FORMAT_AT, FORMAT);
    write_u32(bytes + WANT_AT, model->want);
    write_u64(bytes + NAMES_SIZE_AT, names_size);
    write_u64(bytes + STATE_SIZE_AT, matlunch_state_size(model->learner));
    if (model->features)
        memcpy(bytes + HEADER_SIZE, model->features->text, names_size);
    matlunch_save(model->learner, bytes + HEADER_SIZE + names_size);
    write_u64(bytes + checked, XXH3_64bits(bytes, checked));
}

size_t snapshot_bound(const struct outline *outline)
{
    return OVERHEAD + outline->names_size +
           matlunch_state_bound(outline->config.space, outline->config.n);
}

size_t snapshot_limit(size_t max_dimension)
{
    size_t matrix = matlunch_state_bound(MATLUNCH_COMPLEX, max_dimension);
    size_t classical = matlunch_state_bound(MATLUNCH_CLASSICAL, MAX_CLASSICAL_DIMENSION);
    return OVERHEAD + MAX_LINE + (matrix > classical ? matrix : classical);
}

static bool refuse_damage(struct fault *fault, const char *symptom)
{
    return refuse(fault, FAULT_BAD_REQUEST, "the snapshot is damaged: %s", symptom);
}

static bool split(const char *bytes, size_t size, struct parts *parts, struct fault *fault)
{
    if (size < OVERHEAD || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "these bytes are not a snapshot, such as export returns");
    uint32_t format = read_u32(bytes + FORMAT_AT);
    if (format > FORMAT)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "the snapshot has format %u, newer than this release's %d; upgrade matlunchd",
                      format, FORMAT);

    parts->want = read_u32(bytes + WANT_AT);
    parts->names_size = read_u64(bytes + NAMES_SIZE_AT);
    parts->state_size = read_u64(bytes + STATE_SIZE_AT);
    if (format == 0 || parts->want >= WANT(MATLUNCH_FIELD_COUNT) || parts->names_size > MAX_LINE)
        return refuse_damage(fault, "its header makes no sense");
    if (parts->state_size > size || OVERHEAD + parts->names_size + parts->state_size != size)
        return refuse_damage(fault, "its length is not the one in its header");
    parts->names = bytes + HEADER_SIZE;
    parts->state = parts->names + parts->names_size;
    return true;
}

bool snapshot_peek(const void *bytes, size_t size, struct outline *outline, struct fault *fault)
{
    struct parts parts = {0};
    struct matlunch_error error;
    if (!split(bytes, size, &parts, fault))
        return false;
    outline->names_size = parts.names_size;
    return library_agrees(matlunch_peek(parts.state, parts.state_size, &outline->config, &error),
                          &error, fault);
}

static bool build_model(const struct parts *parts, struct model *model, struct fault *fault)
{
    struct matlunch_error error;
    if (!library_agrees(matlunch_load(parts->state, parts->state_size, &model->learner, &error),
                        &error, fault))
        return false;
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    if (parts->names_size > 0) {
        if (!features_from_text(parts->names, parts->names_size, &model->features, fault))
            return false;
        if (model->features->count != config->n)
            return refuse_damage(fault, "it does not name n features");
    }
    model->want = parts->want;
    return fields_exist(config, model->want, fault);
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
