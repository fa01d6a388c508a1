#include "tests/unit/support/rows.h"

#include "tests/unit/support/check.h"
#include "tests/unit/support/play.h"

#include <string.h>

double *rows_draw(struct draw *draw, size_t count, size_t length)
{
    double *rows = doubles(count * length);
    draw_normals(draw, count * length, rows);
    for (size_t i = 0; i < count * length; i++)
        rows[i] = rows[i] / (double)(1 + i % length) + (i % length ? 0.4 * rows[i - 1] : 0.5);
    return rows;
}

void rows_moments(const double *rows, size_t count, size_t n, double *mean, double *covariance)
{
    memset(mean, 0, n * sizeof *mean);
    memset(covariance, 0, n * n * sizeof *covariance);
    for (size_t i = 0; i < count * n; i++)
        mean[i % n] += rows[i] / (double)count;
    for (const double *x = rows; x < rows + count * n; x += n)
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < n; j++)
                covariance[i * n + j] += (x[i] - mean[i]) * (x[j] - mean[j]) / (double)count;
}

struct matlunch_report rows_learn(struct matlunch *learner, const double *rows, size_t count)
{
    struct matlunch_trial trial = play_trial(learner, MATLUNCH_X, rows);
    trial.rows = count;
    return play(learner, trial);
}
