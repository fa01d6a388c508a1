/* The arrays that a reply was asked for: their layout, their buffer and their JSON. */
#ifndef PROTOCOL_FIELDS_H
#define PROTOCOL_FIELDS_H

#include "protocol/model.h"

/* One buffer holds them all. The arrays come first, so that it can be sent as an attachment. */
struct fields {
    unsigned want;
    bool binary;
    bool is_block;
    struct matlunch_shape shapes[MATLUNCH_FIELD_COUNT];
    size_t offsets[MATLUNCH_FIELD_COUNT]; /* in doubles */
    size_t array_doubles;
    size_t doubles;
    double *buffer;
};

/* The fields that describe a trial. */
unsigned fields_of_trial(void);

/* Those that this learner gives with every trial, whatever is wanted. */
unsigned fields_standing(const struct matlunch_config *config);

/* Whether this learner can give all of them. */
bool fields_exist(const struct matlunch_config *config, unsigned want, struct fault *fault);

/* Lays the fields out, without allocating. */
bool fields_plan(struct fields *fields, const struct matlunch_config *config, unsigned want,
                 bool binary, struct fault *fault);
bool fields_plan_block(struct fields *fields, const struct matlunch_config *config,
                       size_t rows /* 0 for a plain trial */, unsigned want, bool binary,
                       struct fault *fault);

/* The most bytes that they add to the reply's line: the arrays, and the lists of features. */
size_t fields_text_bound(const struct fields *fields);
size_t fields_list_bound(const struct fields *fields, const struct outline *outline);

/* Allocates the buffer, which the caller frees, and points the report at it. */
bool fields_allocate(struct fields *fields, struct matlunch_report *report, struct fault *fault);

/* Adds one member for each field. */
void fields_to_json(const struct fields *fields, const struct features *features, json_t **reply);

/* ---- For other members of the same forms ---- */

json_t *array_to_json(const double *values, const struct matlunch_shape *shape);
json_t *array_in_attachment(size_t offset /* in doubles */, const struct matlunch_shape *shape);

/* The most bytes of text: for an array, and for `count` distinct features. */
size_t array_text_bound(const struct matlunch_shape *shape);
size_t list_text_bound(const struct outline *outline, size_t count);

#endif
