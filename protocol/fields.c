#include "protocol/fields.h"

#include <math.h>
#include <stdlib.h>

enum {
    NUMBER_TEXT = sizeof "-1.2345678901234567e-308," - 1,
    ROW_TEXT = 2 * (sizeof "[]," - 1), /* once for re and once for im */
};

bool fields_exist(const struct matlunch_config *config, unsigned want, struct fault *fault)
{
    struct fields unused;
    return fields_plan(&unused, config, want, false, fault);
}

static void place(struct fields *fields, bool arrays)
{
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if ((fields->want & WANT(field)) && (fields->shapes[field].rank > 0) == arrays) {
            fields->offsets[field] = fields->doubles;
            fields->doubles += fields->shapes[field].doubles;
        }
}

bool fields_plan(struct fields *fields, const struct matlunch_config *config, unsigned want,
                 bool binary, struct fault *fault)
{
    if (want & WANT(MATLUNCH_COMPONENTS))
        want |= WANT(MATLUNCH_VARIANCES);
    *fields = (struct fields){.want = want, .binary = binary};
    struct matlunch_error error;
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if ((want & WANT(field)) &&
            !library_agrees(matlunch_field_shape(config, field, &fields->shapes[field], &error),
                            &error, fault))
            return false;
    place(fields, true);
    fields->array_doubles = fields->doubles;
    place(fields, false);
    return true;
}

size_t fields_text_bound(const struct fields *fields)
{
    if (fields->binary)
        return 0;
    size_t bytes = fields->doubles * NUMBER_TEXT;
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (fields->shapes[field].rank == 2)
            bytes += fields->shapes[field].extent[0] * ROW_TEXT;
    return bytes;
}

bool fields_allocate(struct fields *fields, struct matlunch_report *report, struct fault *fault)
{
    if (fields->doubles == 0)
        return true;
    fields->buffer = malloc(fields->doubles * sizeof(double));
    if (!fields->buffer)
        return refuse_for_memory(fault);
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (fields->want & WANT(field))
            report->fields[field] = fields->buffer + fields->offsets[field];
    return true;
}

json_t *number_to_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

/* Nested arrays of the given extents, from every stride-th value. */
static json_t *nest(const double *values, size_t stride, int rank, const size_t *extent)
{
    json_t *array = json_array();
    size_t step = rank == 2 ? stride * extent[1] : stride;
    for (size_t i = 0; i < extent[0]; i++, values += step) {
        json_t *item = rank == 2 ? nest(values, stride, 1, extent + 1) : number_to_json(*values);
        if (json_array_append_new(array, item) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

static json_t *describe_binary(const struct matlunch_shape *shape, size_t offset)
{
    json_int_t rows = (json_int_t)shape->extent[0], columns = (json_int_t)shape->extent[1];
    return json_pack("{s:s, s:o, s:I}", "binary", shape->is_complex ? "c128" : "f64", "shape",
                     shape->rank == 2 ? json_pack("[I,I]", rows, columns) : json_pack("[I]", rows),
                     "offset", (json_int_t)offset * (json_int_t)sizeof(double));
}

static json_t *field_to_json(const struct fields *fields, enum matlunch_field field)
{
    const struct matlunch_shape *shape = &fields->shapes[field];
    const double *values = fields->buffer + fields->offsets[field];
    if (isnan(values[0]))
        return json_null();
    if (field == MATLUNCH_CHOICE)
        return json_integer((json_int_t)values[0]);
    if (shape->rank == 0)
        return number_to_json(values[0]);
    if (fields->binary)
        return describe_binary(shape, fields->offsets[field]);
    if (!shape->is_complex)
        return nest(values, 1, shape->rank, shape->extent);
    return json_pack("{s:o, s:o}", "re", nest(values, 2, shape->rank, shape->extent), "im",
                     nest(values + 1, 2, shape->rank, shape->extent));
}

bool fields_to_json(const struct fields *fields, json_t *reply)
{
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if ((fields->want & WANT(field)) &&
            json_object_set_new_nocheck(reply, matlunch_field_name(field),
                                        field_to_json(fields, field)) != 0)
            return false;
    return true;
}
