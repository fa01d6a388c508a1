#include "protocol/model.h"

void model_clear(struct model *model)
{
    matlunch_free(model->learner);
    features_free(model->features);
    *model = (struct model){0};
}

struct outline model_outline(const struct model *model)
{
    return (struct outline){
        .config = *matlunch_config_of(model->learner),
        .names_size = model->features ? model->features->text_size : 0,
    };
}

size_t outline_memory(const struct outline *outline)
{
    size_t names =
        outline->names_size ? features_memory(outline->config.n, outline->names_size) : 0;
    return matlunch_memory_bound(&outline->config) + names;
}

const char *space_name(size_t space)
{
    static const char *const names[] = {
        [MATLUNCH_REAL] = "real",
        [MATLUNCH_COMPLEX] = "complex",
        [MATLUNCH_CLASSICAL] = "classical",
    };
    return space < sizeof names / sizeof *names ? names[space] : NULL;
}
