/* From a sent trial to the library's, checked against a session's dimension and features. */
#include "protocol/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What the session expects of the trial's array. */
struct expected {
    const struct model *model;
    const char *session;
    const char *member;
    size_t n;
    size_t rows; /* of a matrix or a block, or 0 for a vector */
};

static struct expected expect(const struct sent_trial *sent, const struct model *model,
                              const char *session)
{
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    bool is_matrix = sent->trial.kind != MATLUNCH_X && config->space != MATLUNCH_CLASSICAL;
    return (struct expected){model, session, matlunch_trial_name(sent->trial.kind), config->n,
                             is_matrix ? config->n : sent->trial.rows};
}

static size_t number_count(const struct expected *expected)
{
    return (expected->rows ? expected->rows : 1) * expected->n;
}

/* ---- Shapes ---- */

static bool check_text_shape(const struct sent_trial *sent, const struct expected *expected,
                             struct fault *fault)
{
    if (sent->rows == expected->rows && sent->columns == expected->n)
        return true;
    if (!sent->rows && !expected->rows)
        return refuse(fault, FAULT_BAD_REQUEST, "%s has %zu %s; session %s has n = %zu",
                      expected->member, sent->columns, sent->columns == 1 ? "entry" : "entries",
                      expected->session, expected->n);
    if (sent->rows && expected->rows)
        return refuse(fault, FAULT_BAD_REQUEST, "%s is %zu by %zu; session %s has n = %zu",
                      expected->member, sent->rows, sent->columns, expected->session, expected->n);
    return refuse(fault, FAULT_BAD_REQUEST, "%s must be %s of %zu %s in session %s",
                  expected->member, expected->rows ? "a matrix, as an array" : "a flat array",
                  expected->n, expected->rows ? "rows" : "numbers", expected->session);
}

static bool check_attachment_size(const struct sent_trial *sent, size_t size,
                                  const struct expected *expected, struct fault *fault)
{
    size_t width = sent->form == TRIAL_F32 ? 4 : sent->form == TRIAL_F64 ? 8 : 16;
    size_t needed = number_count(expected) * width;
    return size == needed ||
           refuse(fault, FAULT_BAD_REQUEST,
                  "the attachment has %zu bytes, and %s needs %zu: session %s has n = %zu", size,
                  expected->member, needed, expected->session, expected->n);
}

bool trial_fits(const struct sent_trial *sent, const struct attachment *attachment,
                const struct model *model, const char *session, struct fault *fault)
{
    struct expected expected = expect(sent, model, session);
    if (trial_is_binary(sent))
        return check_attachment_size(sent, attachment->size, &expected, fault);
    return sent->form != TRIAL_TEXT || check_text_shape(sent, &expected, fault);
}

/* ---- Values ---- */

static bool find_feature(const char *name, const struct expected *expected, size_t *index,
                         struct fault *fault)
{
    if (!expected->model->features)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "%s uses names, but session %s was opened without features", expected->member,
                      expected->session);
    return features_find(expected->model->features, name, index) ||
           refuse(fault, FAULT_BAD_REQUEST, "%s names \"%.128s\", not a feature of session %s",
                  expected->member, name, expected->session);
}

/* Writes every stride-th entry of x. JSON has no infinity, so that marks an entry that was needed
 * and not given. */
static bool order_by_name(const struct sent_trial *sent, const struct expected *expected, double *x,
                          size_t stride, struct fault *fault)
{
    const struct model *model = expected->model;
    double left_out = is_blend(matlunch_config_of(model->learner)) ? NAN : INFINITY;
    for (size_t i = 0; i < expected->n; i++)
        x[i * stride] = left_out;
    const char *name = sent->names;
    for (size_t i = 0; i < sent->columns; i++, name += strlen(name) + 1) {
        size_t index = 0;
        if (!find_feature(name, expected, &index, fault))
            return false;
        x[index * stride] = sent->numbers[i];
    }
    for (size_t i = 0; model->features && i < expected->n; i++)
        if (isinf(x[i * stride]))
            return refuse(fault, FAULT_BAD_REQUEST, "x lacks \"%s\", a feature of session %s",
                          model->features->names[i], expected->session);
    return true;
}

/* `to` starts as zeros, so a real row among complex ones needs only its real parts. */
static bool copy_row(const struct sent_trial *row, struct expected expected, double *to,
                     size_t width, struct fault *fault)
{
    expected.rows = 0;
    if (row->form == TRIAL_NAMED)
        return order_by_name(row, &expected, to, width, fault);
    if (!check_text_shape(row, &expected, fault))
        return false;
    size_t stride = row->trial.is_complex ? 1 : width;
    for (size_t i = 0; i < expected.n * width / stride; i++)
        to[i * stride] = row->numbers[i];
    return true;
}

static bool convert(const struct sent_trial *sent, const float *singles,
                    const struct expected *expected, double *values, struct fault *fault)
{
    size_t width = sent->trial.is_complex ? 2 : 1;
    if (sent->form == TRIAL_NAMED)
        return order_by_name(sent, expected, values, 1, fault);
    for (size_t i = 0; sent->form == TRIAL_LIST && i < sent->rows; i++)
        if (!copy_row(&sent->list[i], *expected, values + i * expected->n * width, width, fault))
            return refuse_row(fault, i);
    for (size_t i = 0, count = number_count(expected); sent->form == TRIAL_F32 && i < count; i++)
        values[i] = singles[i];
    return true;
}

size_t trial_scratch(const struct sent_trial *sent, size_t numbers)
{
    bool is_converted =
        sent->form == TRIAL_NAMED || sent->form == TRIAL_LIST || sent->form == TRIAL_F32;
    return is_converted ? numbers * (sent->trial.is_complex ? 2 : 1) * sizeof(double) : 0;
}

bool trial_bind(const struct sent_trial *sent, const struct attachment *attachment,
                const struct model *model, const char *session, struct matlunch_trial *trial,
                double **converted, struct fault *fault)
{
    struct expected expected = expect(sent, model, session);
    *trial = sent->trial;
    if (trial->kind == MATLUNCH_OUTCOME)
        return sent->form == TRIAL_INDEX ||
               find_feature(sent->names, &expected, &trial->outcome, fault);
    if (!trial_fits(sent, attachment, model, session, fault))
        return false;
    size_t size = trial_scratch(sent, number_count(&expected));
    if (size == 0) {
        trial->values = sent->form == TRIAL_TEXT ? sent->numbers : attachment->bytes;
        return true;
    }
    trial->values = *converted = sent->trial.is_complex ? calloc(1, size) : malloc(size);
    return *converted ? convert(sent, attachment->bytes, &expected, *converted, fault)
                      : refuse_for_memory(fault);
}
