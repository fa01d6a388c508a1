#include "protocol/fields.h"

#include "protocol/text.h"

#include <stdlib.h>

_Static_assert(MATLUNCH_FIELD_COUNT < 32, "a set of fields is a u32, and is shifted past its end");

enum {
    NUMBER_TEXT = sizeof "-1.2345678901234567e-308," - 1,
    INDEX_TEXT = sizeof "1000000," - 1,
    ROW_TEXT = 2 * (sizeof "[]," - 1), /* once for re and once for im */
};

unsigned fields_of_trial(void)
{
    unsigned want = 0;
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        want |= matlunch_field_info(field)->of_trial ? WANT(field) : 0;
    return want;
}

unsigned fields_standing(const struct matlunch_config *config)
{
    unsigned want = 0;
    struct matlunch_shape shape;
    for (int field = 0; field < MATLUNCH_FIELD_COUNT; field++)
        if (matlunch_field_info(field)->is_standing &&
            matlunch_field_shape(config, field, &shape, NULL) == MATLUNCH_OK)
            want |= WANT(field);
    return want;
}

bool fields_exist(const struct matlunch_config *config, unsigned want, struct fault *fault)
{
    struct fields unused;
    return fields_plan(&unused, config, want, false, fault);
}

static bool is_array(const struct fields *fields, enum matlunch_field field)
{
    return fields->shapes[field].rank > 0 &&
           matlunch_field_info(field)->form == MATLUNCH_FORM_NUMBERS;
}

static void place(struct fields *fields, bool arrays)
{
    for (int field = 0; fields->want >> field; field++)
        if ((fields->want & WANT(field)) && is_array(fields, field) == arrays) {
            fields->offsets[field] = fields->doubles;
            fields->doubles += fields->shapes[field].doubles;
        }
}

size_t list_text_bound(const struct outline *outline, size_t count)
{
    if (!outline->names_size)
        return count * INDEX_TEXT;
    size_t longest = count * (MAX_NAME + 1);
    return features_json_bound(count,
                               longest < outline->names_size ? longest : outline->names_size);
}

bool fields_plan(struct fields *fields, const struct matlunch_config *config, unsigned want,
                 bool binary, struct fault *fault)
{
    return fields_plan_block(fields, config, 0, want, binary, fault);
}

bool fields_plan_block(struct fields *fields, const struct matlunch_config *config, size_t rows,
                       unsigned want, bool binary, struct fault *fault)
{
    for (int field = 0; want >> field; field++)
        want |= want & WANT(field) ? matlunch_field_info(field)->brings : 0;
    *fields = (struct fields){.want = want, .binary = binary, .is_block = rows > 0};
    struct matlunch_error error;
    for (int field = 0; want >> field; field++)
        if ((want & WANT(field)) &&
            !library_agrees(
                matlunch_block_shape(config, field, rows, &fields->shapes[field], &error), &error,
                fault))
            return false;
    place(fields, true);
    fields->array_doubles = fields->doubles;
    place(fields, false);
    return true;
}

size_t array_text_bound(const struct matlunch_shape *shape)
{
    return shape->doubles * NUMBER_TEXT + (shape->rank == 2 ? shape->extent[0] * ROW_TEXT : 0);
}

size_t fields_text_bound(const struct fields *fields)
{
    size_t bytes = 0;
    for (int field = 0; fields->want >> field && !fields->binary; field++)
        bytes += is_array(fields, field) ? array_text_bound(&fields->shapes[field]) : 0;
    return bytes;
}

size_t fields_list_bound(const struct fields *fields, const struct outline *outline)
{
    size_t bytes = 0;
    for (int field = 0; fields->want >> field; field++)
        if ((fields->want & WANT(field)) &&
            matlunch_field_info(field)->form == MATLUNCH_FORM_FEATURES)
            bytes += list_text_bound(outline, fields->shapes[field].doubles);
    return bytes;
}

bool fields_allocate(struct fields *fields, struct matlunch_report *report, struct fault *fault)
{
    if (fields->doubles == 0)
        return true;
    fields->buffer = malloc(fields->doubles * sizeof(double));
    if (!fields->buffer)
        return refuse_for_memory(fault);
    for (int field = 0; fields->want >> field; field++)
        if (fields->want & WANT(field))
            report->fields[field] = fields->buffer + fields->offsets[field];
    return true;
}

/* Nested arrays of the given extents, from every stride-th value. */
static json_t *nest(const double *values, size_t stride, int rank, const size_t *extent)
{
    json_t *array = json_array();
    size_t step = rank == 2 ? stride * extent[1] : stride;
    for (size_t i = 0; i < extent[0]; i++, values += step)
        array_push(&array,
                   rank == 2 ? nest(values, stride, 1, extent + 1) : number_to_json(*values));
    return array;
}

json_t *array_to_json(const double *values, const struct matlunch_shape *shape)
{
    if (!shape->is_complex)
        return nest(values, 1, shape->rank, shape->extent);
    return json_pack("{s:o, s:o}", "re", nest(values, 2, shape->rank, shape->extent), "im",
                     nest(values + 1, 2, shape->rank, shape->extent));
}

json_t *array_in_attachment(size_t offset, const struct matlunch_shape *shape)
{
    json_int_t rows = (json_int_t)shape->extent[0], columns = (json_int_t)shape->extent[1];
    return json_pack("{s:s, s:o, s:I}", "binary", shape->is_complex ? "c128" : "f64", "shape",
                     shape->rank == 2 ? json_pack("[I,I]", rows, columns) : json_pack("[I]", rows),
                     "offset", (json_int_t)offset * (json_int_t)sizeof(double));
}

static json_t *list_to_json(const double *indexes, size_t most, const struct features *features)
{
    json_t *list = json_array();
    for (size_t i = 0; i < most && !isnan(indexes[i]); i++)
        array_push(&list, feature_to_json(features, (size_t)indexes[i]));
    return list;
}

static bool is_unknown(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            return false;
    return true;
}

static json_t *field_to_json(const struct fields *fields, enum matlunch_field field,
                             const struct features *features)
{
    const struct matlunch_field_info *info = matlunch_field_info(field);
    const struct matlunch_shape *shape = &fields->shapes[field];
    const double *values = fields->buffer + fields->offsets[field];
    if (info->form == MATLUNCH_FORM_FEATURES)
        return list_to_json(values, shape->doubles, features);
    if (!(fields->is_block && info->of_trial) && is_unknown(values, shape->doubles))
        return json_null();
    if (info->form == MATLUNCH_FORM_WORD)
        return json_string(info->word((size_t)values[0]));
    if (info->form == MATLUNCH_FORM_INDEX)
        return json_integer((json_int_t)values[0]);
    if (shape->rank == 0)
        return number_to_json(values[0]);
    return fields->binary ? array_in_attachment(fields->offsets[field], shape)
                          : array_to_json(values, shape);
}

void fields_to_json(const struct fields *fields, const struct features *features, json_t **reply)
{
    for (int field = 0; fields->want >> field; field++)
        if (fields->want & WANT(field))
            object_put(reply, matlunch_field_name(field), field_to_json(fields, field, features));
}
