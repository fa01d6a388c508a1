#include "daemon/http/picture.h"

#include "protocol/text.h"

#include "protocol/fields.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_BLOCKS = 64,
    MOST_RANKS = 128,
    MOST_HEAVIEST = 24,
    DIGITS = 5,
    JSON_MEMORY = 64 * MOST_BLOCKS * MOST_BLOCKS,
};

struct canvas {
    const struct model *model;
    enum matlunch_field field;
    struct matlunch_report report;
    size_t n;
    size_t blocks;
    bool is_complex;
};

static enum matlunch_field field_to_show(const struct matlunch_config *config)
{
    struct matlunch_shape unused;
    if (matlunch_field_shape(config, MATLUNCH_DENSITY, &unused, NULL) == MATLUNCH_OK)
        return MATLUNCH_DENSITY;
    return config->space == MATLUNCH_CLASSICAL ? MATLUNCH_WEIGHTS : MATLUNCH_DIRECTION;
}

static bool plan(struct fields *fields, const struct matlunch_config *config, struct fault *fault)
{
    enum matlunch_field field = field_to_show(config);
    unsigned want = WANT(field) | (field == MATLUNCH_DENSITY ? WANT(MATLUNCH_EIGENVALUES) : 0);
    return fields_plan(fields, config, want, true, fault);
}

size_t picture_memory(const struct matlunch_config *config)
{
    struct fields fields;
    struct fault unused;
    plan(&fields, config, &unused);
    /* qsort may take a copy of the spectrum. */
    return (fields.doubles + config->n) * sizeof(double) + JSON_MEMORY;
}

/* Without memory the array becomes NULL, which json_pack then refuses. */
static void append(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

static json_t *name_to_json(const struct canvas *canvas, size_t index)
{
    const struct features *features = canvas->model->features;
    return features ? json_string(features->names[index]) : json_sprintf("%zu", index);
}

/* ---- The heat map ---- */

static size_t block_start(const struct canvas *canvas, size_t block)
{
    return block * canvas->n / canvas->blocks;
}

static double entry(const struct canvas *canvas, size_t index)
{
    const double *values = canvas->report.fields[canvas->field];
    if (!canvas->is_complex)
        return values[index];
    double re = values[2 * index], im = values[2 * index + 1];
    return sqrt(re * re + im * im);
}

/* A mean would let signs cancel, and would thin the diagonal away. */
static double stronger(double a, double b)
{
    return fabs(b) > fabs(a) ? b : a;
}

static double peak_in_row(const struct canvas *canvas, size_t row, size_t block)
{
    double peak = 0;
    for (size_t i = block_start(canvas, block), end = block_start(canvas, block + 1); i < end; i++)
        peak = stronger(peak, entry(canvas, row * canvas->n + i));
    return peak;
}

static double cell(const struct canvas *canvas, size_t down, size_t across)
{
    if (canvas->field == MATLUNCH_DIRECTION)
        return peak_in_row(canvas, 0, down) * peak_in_row(canvas, 0, across);
    double peak = 0;
    for (size_t row = block_start(canvas, down); row < block_start(canvas, down + 1); row++)
        peak = stronger(peak, peak_in_row(canvas, row, across));
    return peak;
}

static json_t *cells_to_json(const struct canvas *canvas)
{
    json_t *rows = json_array();
    for (size_t down = 0; down < canvas->blocks; down++) {
        json_t *row = json_array();
        for (size_t across = 0; across < canvas->blocks; across++)
            append(&row, number_to_json(cell(canvas, down, across)));
        append(&rows, row);
    }
    return rows;
}

static json_t *heat_map_to_json(const struct canvas *canvas)
{
    json_t *first = json_array(), *last = json_array();
    for (size_t block = 0; block < canvas->blocks; block++) {
        append(&first, name_to_json(canvas, block_start(canvas, block)));
        append(&last, name_to_json(canvas, block_start(canvas, block + 1) - 1));
    }
    return json_pack("{s:o, s:o, s:o}", "first", first, "last", last, "cells",
                     cells_to_json(canvas));
}

/* ---- The heaviest weights ---- */

static json_t *heaviest_to_json(const struct canvas *canvas)
{
    const double *weights = canvas->report.fields[MATLUNCH_WEIGHTS];
    size_t order[MOST_HEAVIEST + 1], count = 0;
    for (size_t i = 0; i < canvas->n; i++) {
        size_t place = count;
        for (; place > 0 && weights[order[place - 1]] < weights[i]; place--)
            order[place] = order[place - 1];
        order[place] = i;
        count += count < MOST_HEAVIEST;
    }

    json_t *names = json_array(), *values = json_array();
    for (size_t i = 0; i < count; i++) {
        append(&names, name_to_json(canvas, order[i]));
        append(&values, number_to_json(weights[order[i]]));
    }
    return json_pack("{s:o, s:o}", "name", names, "weight", values);
}

/* ---- The spectrum ---- */

static int compare_descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* Overwrites the weights or the direction. */
static const double *take_spectrum(struct canvas *canvas)
{
    if (canvas->field == MATLUNCH_DENSITY)
        return canvas->report.fields[MATLUNCH_EIGENVALUES];
    double *values = canvas->report.fields[canvas->field];
    for (size_t i = 0; canvas->field == MATLUNCH_DIRECTION && i < canvas->n; i++)
        values[i] = pow(entry(canvas, i), 2);
    qsort(values, canvas->n, sizeof *values, compare_descending);
    return values;
}

static json_t *spectrum_to_json(const double *descending, size_t n)
{
    json_t *ranks = json_array(), *values = json_array();
    size_t count = n < MOST_RANKS ? n : MOST_RANKS;
    for (size_t i = 0; i < count; i++) {
        double spaced = round(pow((double)n, (double)i / (double)(count - 1)));
        size_t rank = (size_t)fmax(spaced, (double)i + 1);
        append(&ranks, json_integer((json_int_t)rank));
        append(&values, number_to_json(descending[rank - 1]));
    }
    return json_pack("{s:o, s:o}", "rank", ranks, "value", values);
}

/* ---- The whole ---- */

static char *canvas_to_text(struct canvas *canvas)
{
    bool is_classical = canvas->field == MATLUNCH_WEIGHTS;
    json_t *detail = is_classical ? heaviest_to_json(canvas) : heat_map_to_json(canvas);
    json_t *spectrum = spectrum_to_json(take_spectrum(canvas), canvas->n);
    json_t *json = json_pack("{s:b, s:I, s:I, s:I, s:s, s:o, s:o}", "ok", true, "t",
                             (json_int_t)canvas->report.totals.t, "seed",
                             (json_int_t)matlunch_config_of(canvas->model->learner)->seed, "n",
                             (json_int_t)canvas->n, "field", matlunch_field_name(canvas->field),
                             "spectrum", spectrum, is_classical ? "heaviest" : "heat_map", detail);
    char *text = object_to_text(json, JSON_REAL_PRECISION(DIGITS));
    json_decref(json);
    return text;
}

char *picture_draw(const struct model *model, struct fault *fault)
{
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    struct canvas canvas = {
        .model = model,
        .field = field_to_show(config),
        .n = config->n,
        .blocks = config->n < MOST_BLOCKS ? config->n : MOST_BLOCKS,
        .is_complex = config->space == MATLUNCH_COMPLEX,
    };
    struct fields fields;
    if (!plan(&fields, config, fault) || !fields_allocate(&fields, &canvas.report, fault))
        return NULL;

    char *text = NULL;
    struct matlunch_error error;
    if (library_agrees(matlunch_predict(model->learner, &canvas.report, &error), &error, fault) &&
        !(text = canvas_to_text(&canvas)))
        refuse_for_memory(fault);
    free(fields.buffer);
    return text;
}
