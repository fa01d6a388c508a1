/* A session's contents as the wire sees them: a learner, and the settings kept beside it. */
#ifndef PROTOCOL_MODEL_H
#define PROTOCOL_MODEL_H

#include "lib/base/sections.h"
#include "protocol/limits.h"
#include "protocol/names.h"

/* A set of reply fields has bit 1 << field for each enum matlunch_field in it. */
#define WANT(field) (1U << (field))

struct model {
    struct matlunch *learner;  /* NULL in an empty model */
    struct features *features; /* NULL unless named */
    struct features *original; /* those before the first amendment, or NULL */
    struct features *retired;  /* those that the last amendment to retire any named, or NULL */
    unsigned want;             /* the default */
    unsigned standing;         /* fields_standing, kept since every trial needs it */
    uint64_t revision;         /* grows by one with each change, whether or not that is a trial */
    char instance[17];         /* hexadecimal; drawn again by open, import and amend */
    bool has_cursor;
    char cursor[MAX_CURSOR + 1];
};

/* What a model's size depends on, which can be known before it is built. */
struct outline {
    struct matlunch_config config; /* resolved */
    size_t names_size;             /* the text_size of its features, or 0 */
    size_t extra; /* bytes of a blend's keys and former names, in memory; fewer when saved */
};

void model_clear(struct model *model);
void model_set_instance(struct model *model, uint64_t instance);
void model_set_cursor(struct model *model, const char *text, size_t size /* at most MAX_CURSOR */);

/* Takes the section "cursor" of a snapshot or a journal's entry, if there is one. */
bool model_read_cursor(struct model *model, struct sections *sections, struct fault *fault);

struct outline model_outline(const struct model *model);
size_t outline_memory(const struct outline *outline);

bool is_blend(const struct matlunch_config *config);

#endif
