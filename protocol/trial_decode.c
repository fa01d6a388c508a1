/* From a JSON member to a sent trial. */
#include "protocol/text.h"
#include "protocol/trial.h"

#include <stdlib.h>
#include <string.h>

/* The rows of x are those of a block. */
static bool refuse_in_row(const char *member, size_t row, struct fault *fault)
{
    if (strcmp(member, "x") == 0)
        fault->row = row;
    return false;
}

/* Sets rows and columns, and makes sure that the array really has that many entries. */
static bool measure(const json_t *array, const char *member, size_t *rows, size_t *columns,
                    struct fault *fault)
{
    bool is_nested = json_is_array(json_array_get(array, 0));
    *rows = is_nested ? json_array_size(array) : 0;
    *columns = json_array_size(is_nested ? json_array_get(array, 0) : array);
    for (size_t row = 1; row < *rows; row++)
        if (json_array_size(json_array_get(array, row)) != *columns)
            return refuse(fault, FAULT_BAD_REQUEST,
                          "%s[%zu] must be a row of %zu numbers, as %s[0] is", member, row,
                          *columns, member) ||
                   refuse_in_row(member, row, fault);
    return true;
}

static size_t number_count(const struct sent_trial *sent)
{
    return (sent->rows ? sent->rows : 1) * sent->columns;
}

/* Writes the real parts (part 0) or the imaginary ones (part 1). A null in x becomes NaN. */
static bool copy_numbers(struct sent_trial *sent, const json_t *array, size_t part,
                         struct fault *fault)
{
    const char *member = matlunch_trial_name(sent->trial.kind);
    size_t stride = sent->trial.is_complex ? 2 : 1;
    double *to = sent->numbers + part;
    for (size_t row = 0; row < (sent->rows ? sent->rows : 1); row++) {
        const json_t *items = sent->rows ? json_array_get(array, row) : array;
        for (size_t column = 0; column < sent->columns; column++, to += stride) {
            const json_t *item = json_array_get(items, column);
            if (json_is_number(item))
                *to = json_number_value(item);
            else if (json_is_null(item) && sent->trial.kind == MATLUNCH_X)
                *to = NAN;
            else if (sent->rows)
                return refuse(fault, FAULT_BAD_REQUEST, "%s[%zu][%zu] is not a number", member, row,
                              column) ||
                       refuse_in_row(member, row, fault);
            else
                return refuse(fault, FAULT_BAD_REQUEST, "%s[%zu] is not a number", member, column);
        }
    }
    return true;
}

/* `imaginary` is NULL for a real array. */
static bool decode_text(struct sent_trial *sent, const json_t *real, const json_t *imaginary,
                        struct fault *fault)
{
    const char *member = matlunch_trial_name(sent->trial.kind);
    if (!measure(real, member, &sent->rows, &sent->columns, fault))
        return false;
    if (sent->columns == 0)
        return refuse(fault, FAULT_BAD_REQUEST, "%s must be an array that holds numbers", member);
    size_t rows = sent->rows, columns = sent->columns;
    if (imaginary && !measure(imaginary, member, &rows, &columns, fault))
        return false;
    if (rows != sent->rows || columns != sent->columns)
        return refuse(fault, FAULT_BAD_REQUEST, "re and im of %s differ in shape", member);

    sent->form = TRIAL_TEXT;
    sent->trial.is_complex = imaginary != NULL;
    sent->numbers = calloc(number_count(sent), (imaginary ? 2 : 1) * sizeof(double));
    if (!sent->numbers)
        return refuse_for_memory(fault);
    return copy_numbers(sent, real, 0, fault) &&
           (!imaginary || copy_numbers(sent, imaginary, 1, fault));
}

static bool decode_binary(struct sent_trial *sent, const json_t *json, struct fault *fault)
{
    const char *type = json_string_value(json_object_get(json, "binary"));
    if (strcmp(type, "f64") == 0)
        sent->form = TRIAL_F64;
    else if (strcmp(type, "f32") == 0)
        sent->form = TRIAL_F32;
    else if (strcmp(type, "c128") == 0)
        sent->form = TRIAL_C128;
    if (sent->form == TRIAL_ABSENT || json_object_size(json) != 1)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "a binary %s is {\"binary\":TYPE} and no more, where TYPE is \"f64\", "
                      "\"f32\" or \"c128\"",
                      matlunch_trial_name(sent->trial.kind));
    sent->trial.is_complex = sent->form == TRIAL_C128;
    return true;
}

static bool decode_by_name(struct sent_trial *sent, json_t *object, struct fault *fault)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        if (!json_is_number(value) && !json_is_null(value))
            return refuse(fault, FAULT_BAD_REQUEST, "\"%.128s\" in x is not a number", name);
        sent->names_size += strlen(name) + 1;
    }
    if (sent->names_size == 0)
        return refuse(fault, FAULT_BAD_REQUEST, "x is empty");

    sent->form = TRIAL_NAMED;
    sent->columns = json_object_size(object);
    char *next_name = sent->names = malloc(sent->names_size);
    double *next_number = sent->numbers = malloc(sent->columns * sizeof(double));
    if (!next_name || !next_number)
        return refuse_for_memory(fault);
    json_object_foreach (object, name, value) {
        next_name = stpcpy(next_name, name) + 1;
        *next_number++ = json_is_null(value) ? NAN : json_number_value(value);
    }
    return true;
}

static bool decode_outcome(struct sent_trial *sent, json_t *json, struct fault *fault)
{
    if (name_is_valid(json)) {
        sent->form = TRIAL_NAMED;
        sent->names_size = json_string_length(json) + 1;
        sent->names = strdup(json_string_value(json));
        return sent->names || refuse_for_memory(fault);
    }
    int64_t index;
    if (!integer_from_json(json, &index) || index < 0)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "outcome must be an index from 0, or the name of a feature");
    sent->form = TRIAL_INDEX;
    sent->trial.outcome = (size_t)index;
    return true;
}

/* The types of its values tell what an object is, so a feature may be called "re" or "binary". */
static bool decode_values(struct sent_trial *sent, json_t *json, struct fault *fault)
{
    if (!json_is_object(json))
        return decode_text(sent, json, NULL, fault);
    const json_t *real = json_object_get(json, "re"), *imaginary = json_object_get(json, "im");
    if (json_is_array(real) && json_is_array(imaginary) && json_object_size(json) == 2)
        return decode_text(sent, real, imaginary, fault);
    if (sent->trial.kind == MATLUNCH_X && !json_is_array(real) && !json_is_array(imaginary))
        return decode_by_name(sent, json, fault);
    return refuse(fault, FAULT_BAD_REQUEST,
                  "a complex %s is {\"re\":ARRAY,\"im\":ARRAY} and no more",
                  matlunch_trial_name(sent->trial.kind));
}

/* Whether it is an array of rows of which some are objects. */
static bool is_list(const json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!json_is_array(json_array_get(json, i)))
            return json_is_object(json_array_get(json, i));
    return false;
}

static bool decode_list(struct sent_trial *sent, const json_t *array, struct fault *fault)
{
    sent->form = TRIAL_LIST;
    size_t count =
        json_array_size(array) < MAX_CONTAINERS ? json_array_size(array) : MAX_CONTAINERS;
    sent->list = calloc(count, sizeof *sent->list);
    if (!sent->list)
        return refuse_for_memory(fault);
    /* A row is an array or an object, so a longer list is refused at one of these. */
    while (sent->rows < count) {
        struct sent_trial *row = &sent->list[sent->rows];
        if (!decode_values(row, json_array_get(array, sent->rows++), fault))
            return refuse_row(fault, sent->rows - 1);
        sent->trial.is_complex |= row->trial.is_complex;
        sent->list_memory += sizeof *row + trial_memory(row);
    }
    return true;
}

bool trial_decode(struct sent_trial *sent, enum matlunch_trial_kind kind, json_t *json,
                  struct fault *fault)
{
    if (sent->form != TRIAL_ABSENT)
        return refuse(fault, FAULT_BAD_REQUEST, "%s and %s are both given; a request has one trial",
                      matlunch_trial_name(sent->trial.kind), matlunch_trial_name(kind));
    sent->trial.kind = kind;
    if (kind == MATLUNCH_OUTCOME)
        return decode_outcome(sent, json, fault);
    if (json_is_string(json_object_get(json, "binary")))
        return decode_binary(sent, json, fault);
    return kind == MATLUNCH_X && is_list(json) ? decode_list(sent, json, fault)
                                               : decode_values(sent, json, fault);
}

bool trial_check_rows(const struct sent_trial *sent, struct fault *fault)
{
    size_t rows = sent->trial.rows;
    if (sent->trial.kind != MATLUNCH_X)
        return rows == 0 || refuse(fault, FAULT_BAD_REQUEST, "rows goes with x, not with %s",
                                   matlunch_trial_name(sent->trial.kind));
    if (trial_is_binary(sent) || rows == sent->rows)
        return true;
    if (rows == 0)
        return refuse(
            fault, FAULT_BAD_REQUEST,
            "x is an array of rows; send one row, or give rows to update or score a block");
    return refuse(fault, FAULT_BAD_REQUEST, "rows is %zu, so x must be an array of %zu rows", rows,
                  rows);
}

void trial_clear(struct sent_trial *sent)
{
    for (size_t i = 0; sent->list && i < sent->rows; i++)
        trial_clear(&sent->list[i]);
    free(sent->list);
    free(sent->numbers);
    free(sent->names);
    *sent = (struct sent_trial){0};
}

size_t trial_memory(const struct sent_trial *sent)
{
    return number_count(sent) * (sent->trial.is_complex ? 2 : 1) * sizeof(double) +
           sent->names_size + sent->list_memory;
}
