#include "daemon/http/picture.h"

#include "daemon/http/blending.h"
#include "daemon/http/correlation.h"
#include "daemon/http/reduce.h"
#include "protocol/fields.h"
#include "protocol/text.h"

#include <stdlib.h>

enum {
    DIGITS = 5,
    HEAT_MAP_MEMORY = 64 * MOST_BLOCKS * MOST_BLOCKS, /* as JSON, with room for the small members */
};

static enum matlunch_field prediction_field(const struct matlunch_config *config)
{
    struct matlunch_shape unused;
    if (matlunch_field_shape(config, MATLUNCH_DENSITY, &unused, NULL) == MATLUNCH_OK)
        return MATLUNCH_DENSITY;
    return config->space == MATLUNCH_CLASSICAL ? MATLUNCH_WEIGHTS : MATLUNCH_DIRECTION;
}

static bool plan(struct fields *fields, const struct matlunch_config *config, struct fault *fault)
{
    enum matlunch_field field = prediction_field(config);
    unsigned want = WANT(field) | (field == MATLUNCH_DENSITY ? WANT(MATLUNCH_EIGENVALUES) : 0) |
                    (config->center == MATLUNCH_ON ? CORRELATION_FIELDS : 0);
    return fields_plan(fields, config, want, true, fault);
}

size_t picture_memory(const struct matlunch_config *config)
{
    struct fields fields;
    struct fault unused;
    if (!plan(&fields, config, &unused))
        return 0;
    size_t heat_maps = config->center == MATLUNCH_ON ? 2 : 1;
    /* qsort may take a copy of the spectrum. */
    return (fields.doubles + config->n) * sizeof(double) + heat_maps * HEAT_MAP_MEMORY +
           blending_memory(config);
}

/* Overwrites the first n of the matrix's values. */
static void keep_diagonal(double *values, struct matrix matrix)
{
    size_t width = matrix.is_complex ? 2 : 1;
    for (size_t i = 0; i < matrix.n; i++)
        values[i] = matrix.is_dyad ? values[i] * values[i] : values[i * (matrix.n + 1) * width];
}

static int compare_descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* Overwrites the prediction. */
static void put_prediction(json_t **object, const struct model *model,
                           const struct matlunch_report *report)
{
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    enum matlunch_field field = prediction_field(config);
    double *values = report->fields[field], *spectrum = report->fields[MATLUNCH_EIGENVALUES];
    size_t n = config->n;
    object_put(object, "field", json_string(matlunch_field_name(field)));
    if (field != MATLUNCH_WEIGHTS) {
        struct matrix matrix = {values, n, .is_complex = config->space == MATLUNCH_COMPLEX,
                                .is_dyad = field == MATLUNCH_DIRECTION};
        object_put(object, "heat_map", heat_map_to_json(model->features, matrix));
        keep_diagonal(values, matrix);
    }
    object_put(object, "heaviest", heaviest_to_json(model->features, values, n, MOST_LEADERS));
    if (!spectrum)
        qsort(spectrum = values, n, sizeof *values, compare_descending);
    object_put(object, "spectrum", spectrum_to_json(spectrum, n));
}

static char *report_to_text(const struct model *model, const struct matlunch_report *report)
{
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    json_t *object = json_pack("{s:b, s:o}", "ok", true, "t", count_to_json(report->totals.t));
    if (config->center == MATLUNCH_ON)
        object_put(&object, "correlation", correlation_to_json(model, report));
    if (blends_forecasts(config))
        object_put(&object, "blending", blending_to_json(model, report));
    put_prediction(&object, model, report);
    char *text = object_to_text(object, JSON_REAL_PRECISION(DIGITS));
    json_decref(object);
    return text;
}

char *picture_draw(const struct model *model, struct fault *fault)
{
    struct fields fields;
    struct matlunch_report report = {0};
    if (!plan(&fields, matlunch_config_of(model->learner), fault) ||
        !fields_allocate(&fields, &report, fault))
        return NULL;

    char *text = NULL;
    struct matlunch_error error;
    if (library_agrees(matlunch_predict(model->learner, &report, &error), &error, fault) &&
        !(text = report_to_text(model, &report)))
        refuse_for_memory(fault);
    free(fields.buffer);
    return text;
}
