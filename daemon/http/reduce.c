#include "daemon/http/reduce.h"

#include "protocol/text.h"

enum {
    MOST_RANKS = 128
};

/* ---- The largest values ---- */

void leaders_offer(struct leaders *leaders, size_t index, double value)
{
    if (isnan(value))
        return;
    size_t place = leaders->count;
    for (; place > 0 && fabs(leaders->list[place - 1].value) < fabs(value); place--)
        leaders->list[place] = leaders->list[place - 1];
    leaders->list[place] = (struct leader){index, value};
    leaders->count += leaders->count < leaders->limit;
}

struct leaders leaders_of(const double *values, size_t n, size_t limit)
{
    struct leaders leaders = {.limit = limit};
    for (size_t i = 0; i < n; i++)
        leaders_offer(&leaders, i, values[i]);
    return leaders;
}

json_t *heaviest_to_json(const struct features *features, const double *values, size_t n,
                         size_t limit)
{
    struct leaders leaders = leaders_of(values, n, limit);
    json_t *list = json_array();
    for (const struct leader *one = leaders.list; one < leaders.list + leaders.count; one++)
        array_push(&list, json_pack("{s:o, s:o}", "name", feature_to_json(features, one->index),
                                    "value", number_to_json(one->value)));
    return list;
}

json_t *spectrum_to_json(const double *descending, size_t n)
{
    json_t *ranks = json_array(), *values = json_array();
    size_t count = n < MOST_RANKS ? n : MOST_RANKS;
    for (size_t i = 0; i < count; i++) {
        double spaced = round(pow((double)n, (double)i / (double)(count - 1)));
        size_t rank = (size_t)fmax(spaced, (double)i + 1);
        array_push(&ranks, count_to_json(rank));
        array_push(&values, number_to_json(descending[rank - 1]));
    }
    return json_pack("{s:o, s:o}", "rank", ranks, "value", values);
}

/* ---- The heat map ---- */

static size_t block_count(struct matrix matrix)
{
    return matrix.n < MOST_BLOCKS ? matrix.n : MOST_BLOCKS;
}

static size_t block_start(struct matrix matrix, size_t block)
{
    return block * matrix.n / block_count(matrix);
}

static double entry(struct matrix matrix, size_t index)
{
    if (!matrix.is_complex)
        return matrix.values[index];
    double re = matrix.values[2 * index], im = matrix.values[2 * index + 1];
    return sqrt(re * re + im * im);
}

/* A mean would let signs cancel, and would thin the diagonal away. */
static double stronger(double a, double b)
{
    return isnan(a) || fabs(b) > fabs(a) ? b : a;
}

static double peak_in_row(struct matrix matrix, size_t row, size_t block)
{
    double peak = NAN;
    for (size_t i = block_start(matrix, block), end = block_start(matrix, block + 1); i < end; i++)
        peak = stronger(peak, entry(matrix, row * matrix.n + i));
    return peak;
}

static double cell(struct matrix matrix, size_t down, size_t across)
{
    if (matrix.is_dyad)
        return peak_in_row(matrix, 0, down) * peak_in_row(matrix, 0, across);
    double peak = NAN;
    for (size_t row = block_start(matrix, down); row < block_start(matrix, down + 1); row++)
        peak = stronger(peak, peak_in_row(matrix, row, across));
    return peak;
}

json_t *heat_map_to_json(const struct features *features, struct matrix matrix)
{
    json_t *first = json_array(), *last = json_array(), *cells = json_array();
    for (size_t down = 0; down < block_count(matrix); down++) {
        array_push(&first, feature_to_json(features, block_start(matrix, down)));
        array_push(&last, feature_to_json(features, block_start(matrix, down + 1) - 1));
        json_t *row = json_array();
        for (size_t across = 0; across < block_count(matrix); across++)
            array_push(&row, number_to_json(cell(matrix, down, across)));
        array_push(&cells, row);
    }
    return json_pack("{s:o, s:o, s:o}", "first", first, "last", last, "cells", cells);
}
