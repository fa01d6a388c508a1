/* From a sent trial to the library's, checked against a session's dimension and features. */
#include "protocol/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What the session expects of the trial's array. */
struct expected {
    const char *session;
    const char *member;
    size_t n;
    size_t rows; /* n for a matrix, 0 for a vector */
    size_t count;
};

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
    return size == expected->count * width ||
           refuse(fault, FAULT_BAD_REQUEST,
                  "the attachment has %zu bytes, and %s needs %zu: session %s has n = %zu", size,
                  expected->member, expected->count * width, expected->session, expected->n);
}

static bool find_feature(const struct model *model, const char *name,
                         const struct expected *expected, size_t *index, struct fault *fault)
{
    if (!model->features)
        return refuse(fault, FAULT_BAD_REQUEST,
                      "%s uses names, but session %s was opened without features", expected->member,
                      expected->session);
    return features_find(model->features, name, index) ||
           refuse(fault, FAULT_BAD_REQUEST, "%s names \"%.128s\", not a feature of session %s",
                  expected->member, name, expected->session);
}

/* JSON has no infinity, so that marks an entry that was not given. */
static bool order_by_name(const struct sent_trial *sent, const struct model *model,
                          const struct expected *expected, double *x, struct fault *fault)
{
    for (size_t i = 0; i < expected->n; i++)
        x[i] = INFINITY;
    const char *name = sent->names;
    for (size_t i = 0; i < sent->columns; i++, name += strlen(name) + 1) {
        size_t index = 0;
        if (!find_feature(model, name, expected, &index, fault))
            return false;
        x[index] = sent->numbers[i];
    }
    for (size_t i = 0; model->features && i < expected->n; i++)
        if (isinf(x[i]))
            return refuse(fault, FAULT_BAD_REQUEST, "x lacks \"%s\", a feature of session %s",
                          model->features->names[i], expected->session);
    return true;
}

static bool convert(const struct sent_trial *sent, const float *singles, const struct model *model,
                    const struct expected *expected, double **converted, struct fault *fault)
{
    double *values = *converted = malloc(expected->count * sizeof(double));
    if (!values)
        return refuse_for_memory(fault);
    if (sent->form == TRIAL_NAMED)
        return order_by_name(sent, model, expected, values, fault);
    for (size_t i = 0; i < expected->count; i++)
        values[i] = singles[i];
    return true;
}

bool trial_bind(const struct sent_trial *sent, const struct attachment *attachment,
                const struct model *model, const char *session, struct matlunch_trial *trial,
                double **converted, struct fault *fault)
{
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    bool is_matrix = sent->trial.kind != MATLUNCH_X && config->space != MATLUNCH_CLASSICAL;
    struct expected expected = {
        .session = session,
        .member = matlunch_trial_name(sent->trial.kind),
        .n = config->n,
        .rows = is_matrix ? config->n : 0,
        .count = is_matrix ? config->n * config->n : config->n,
    };

    *trial = sent->trial;
    if (trial->kind == MATLUNCH_OUTCOME)
        return sent->form == TRIAL_INDEX ||
               find_feature(model, sent->names, &expected, &trial->outcome, fault);
    if (sent->form == TRIAL_TEXT) {
        trial->values = sent->numbers;
        return check_text_shape(sent, &expected, fault);
    }
    if (trial_is_binary(sent) && !check_attachment_size(sent, attachment->size, &expected, fault))
        return false;
    if (sent->form == TRIAL_F64 || sent->form == TRIAL_C128) {
        trial->values = attachment->bytes;
        return true;
    }
    bool ok = convert(sent, attachment->bytes, model, &expected, converted, fault);
    trial->values = *converted;
    return ok;
}
