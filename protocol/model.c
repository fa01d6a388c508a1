#include "protocol/model.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

void model_clear(struct model *model)
{
    matlunch_free(model->learner);
    features_free(model->features);
    features_free(model->original);
    features_free(model->retired);
    *model = (struct model){0};
}

void model_set_instance(struct model *model, uint64_t instance)
{
    snprintf(model->instance, sizeof model->instance, "%016" PRIx64, instance);
}

void model_set_cursor(struct model *model, const char *text, size_t size)
{
    memcpy(model->cursor, text, size);
    model->cursor[size] = '\0';
    model->has_cursor = true;
}

bool model_read_cursor(struct model *model, struct sections *sections, struct fault *fault)
{
    const struct section *cursor = sections_take(sections, "cursor");
    if (!cursor)
        return true;
    errno = 0;
    json_t *text = cursor->size <= MAX_CURSOR ? json_stringn(cursor->bytes, cursor->size) : NULL;
    if (!text)
        return errno == ENOMEM ? refuse_for_memory(fault)
                               : refuse(fault, FAULT_BAD_REQUEST, "the cursor is not readable");
    json_decref(text);
    model_set_cursor(model, cursor->bytes, cursor->size);
    return true;
}

struct outline model_outline(const struct model *model)
{
    struct outline outline = {
        .config = *matlunch_config_of(model->learner),
        .names_size = model->features ? model->features->text_size : 0,
        .extra = features_memory_of(model->original) + features_memory_of(model->retired),
    };
    if (is_blend(&outline.config))
        outline.extra +=
            matlunch_memory_of(model->learner) - matlunch_memory_bound(&outline.config);
    return outline;
}

size_t outline_memory(const struct outline *outline)
{
    size_t names =
        outline->names_size ? features_memory(outline->config.n, outline->names_size) : 0;
    return matlunch_memory_bound(&outline->config) + names + outline->extra;
}

bool is_blend(const struct matlunch_config *config)
{
    return strcmp(config->learner, "blend") == 0;
}
