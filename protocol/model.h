/* A session's contents as the wire sees them: a learner, and the settings kept beside it. */
#ifndef PROTOCOL_MODEL_H
#define PROTOCOL_MODEL_H

#include "protocol/names.h"

/* A set of reply fields has bit 1 << field for each enum matlunch_field in it. */
#define WANT(field) (1U << (field))
#define WANT_OF_TRIAL (WANT(MATLUNCH_DISTANCE) | WANT(MATLUNCH_CONTRIBUTIONS))

struct model {
    struct matlunch *learner;  /* NULL in an empty model */
    struct features *features; /* NULL unless named */
    unsigned want;             /* the default */
};

/* What a model's size depends on, which can be known before it is built. */
struct outline {
    struct matlunch_config config; /* resolved */
    size_t names_size;             /* the text_size of its features, or 0 */
};

void model_clear(struct model *model);
struct outline model_outline(const struct model *model);
size_t outline_memory(const struct outline *outline);

/* "real", "complex" or "classical"; NULL past the last. */
const char *space_name(size_t space);

#endif
