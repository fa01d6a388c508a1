#include "daemon/http/correlation.h"

#include "daemon/http/reduce.h"
#include "protocol/text.h"

enum {
    MOST_PAIRS = 8,
    MOST_COMPONENTS = 8,
    MOST_LOADINGS = 3,
};

/* Turns a covariance into correlations, and returns the count of features with no variance. */
static size_t correlate(double *matrix, size_t n)
{
    size_t constants = 0;
    for (size_t i = 0; i < n; i++) {
        double *variance = &matrix[i * (n + 1)];
        *variance = *variance > 0 ? sqrt(*variance) : NAN;
        constants += isnan(*variance) != 0;
    }
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            if (j != i)
                matrix[i * n + j] /= matrix[i * (n + 1)] * matrix[j * (n + 1)];
    for (size_t i = 0; i < n; i++)
        matrix[i * (n + 1)] = isnan(matrix[i * (n + 1)]) ? NAN : 1;
    return constants;
}

static json_t *pairs_to_json(const struct features *features, const double *correlations, size_t n)
{
    struct leaders leaders = {.limit = MOST_PAIRS};
    for (size_t i = 0; i < n; i++)
        for (size_t j = i + 1; j < n; j++)
            leaders_offer(&leaders, i * n + j, correlations[i * n + j]);

    json_t *pairs = json_array();
    for (size_t i = 0; i < leaders.count; i++) {
        size_t place = leaders.list[i].index;
        array_push(&pairs,
                   json_pack("{s:[o, o], s:o}", "names", feature_to_json(features, place / n),
                             feature_to_json(features, place % n), "r",
                             number_to_json(leaders.list[i].value)));
    }
    return pairs;
}

json_t *correlation_to_json(const struct model *model, const struct matlunch_report *report)
{
    const struct matlunch_config *config = matlunch_config_of(model->learner);
    const double *variances = report->fields[MATLUNCH_VARIANCES];
    double *matrix = report->fields[MATLUNCH_COVARIANCE];
    size_t n = config->n;
    double total = 0, kept = 0;
    for (size_t i = 0; i < n; i++)
        total += matrix[i * (n + 1)];
    for (size_t i = 0; i < config->k; i++)
        kept += variances[i];

    json_t *components = json_array();
    for (size_t i = 0; i < config->k && i < MOST_COMPONENTS; i++) {
        const double *loadings = report->fields[MATLUNCH_COMPONENTS] + i * n;
        array_push(&components,
                   json_pack("{s:o, s:o}", "share", number_to_json(variances[i] / total),
                             "heaviest",
                             heaviest_to_json(model->features, loadings, n, MOST_LOADINGS)));
    }

    json_t *object = json_object();
    object_put(&object, "components", components);
    object_put(&object, "share", number_to_json(kept / total));
    object_put(&object, "constants", count_to_json(correlate(matrix, n)));
    object_put(&object, "pairs", pairs_to_json(model->features, matrix, n));
    object_put(&object, "heat_map",
               heat_map_to_json(model->features, (struct matrix){.values = matrix, .n = n}));
    return object;
}
