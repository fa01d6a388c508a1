/* The arrays that a reply was asked for: their layout, their buffer and their JSON. */
#ifndef PROTOCOL_FIELDS_H
#define PROTOCOL_FIELDS_H

#include "protocol/model.h"

/* One buffer holds them all, vectors and matrices first, so that it can be sent as an attachment.
 */
struct fields {
    unsigned want;
    bool binary;
    struct matlunch_shape shapes[MATLUNCH_FIELD_COUNT];
    size_t offsets[MATLUNCH_FIELD_COUNT]; /* in doubles */
    size_t array_doubles;
    size_t doubles;
    double *buffer;
};

/* Whether this learner can give all of them. */
bool fields_exist(const struct matlunch_config *config, unsigned want, struct fault *fault);

/* Lays the fields out, without allocating. */
bool fields_plan(struct fields *fields, const struct matlunch_config *config, unsigned want,
                 bool binary, struct fault *fault);

/* The most bytes that they add to the reply's line. */
size_t fields_text_bound(const struct fields *fields);

/* Allocates the buffer, which the caller frees, and points the report at it. */
bool fields_allocate(struct fields *fields, struct matlunch_report *report, struct fault *fault);

/* Adds one member for each field. False without memory. */
bool fields_to_json(const struct fields *fields, json_t *reply);

/* A number, or null for NaN. */
json_t *number_to_json(double value);

#endif
