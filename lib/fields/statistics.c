#include "lib/fields/statistics.h"

#include "lib/fields/eigenspace.h"
#include "lib/stages/centre.h"

#include <cblas.h>
#include <math.h>

void statistics_mean(struct player *player, double *mean)
{
    const struct matlunch_config *config = player->config;
    for (size_t i = 0; i < config->n; i++)
        mean[i] = centre_mean(player)[i] * (config->scale ? config->scale[i] : 1);
}

void statistics_covariance(struct player *player, double *matrix)
{
    size_t length = matrix_length(player->config);
    sum_entries(player->sum, matrix);
    for (size_t i = 0; player->ledger->t && i < length; i++)
        matrix[i] /= player->ledger->mass;
}

/* The components, and then a chunk of deviations. */
size_t statistics_axes_length(const struct matlunch_config *config)
{
    return config->center == MATLUNCH_ON ? (config->k + CHUNK_ROWS) * config->n : 0;
}

enum matlunch_status statistics_project(struct player *player, const struct round *round,
                                        const struct matlunch_report *report,
                                        struct matlunch_error *error)
{
    size_t n = player->config->n, k = player->config->k;
    if (!reserve_doubles(&player->axes, statistics_axes_length(player->config)))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    eigenspace_components(player, player->axes);
    double *deviations = player->axes + k * n;
    for (size_t first = 0; first < round->rows; first += CHUNK_ROWS) {
        size_t count = centre_deviations(player, round, first, deviations);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, k, n, 1, deviations, n,
                    player->axes, n, 0, report->fields[MATLUNCH_PROJECTION] + first * k, k);
    }
    for (size_t i = 0; player->ledger->t == 0 && i < round->rows * k; i++)
        report->fields[MATLUNCH_PROJECTION][i] = NAN; /* there is no mean yet */
    return MATLUNCH_OK;
}
