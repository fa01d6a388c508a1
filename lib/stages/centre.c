#include "lib/stages/centre.h"

#include <math.h>

static size_t centre_length(const struct rule *rule, const struct matlunch_config *config)
{
    (void)rule;
    return config->center == MATLUNCH_ON ? config->n : 0;
}

static bool centre_is_sound(const struct player *player, const char *stored, size_t length)
{
    (void)player;
    return values_peak(stored, length) <= 2 * INPUT_LIMIT;
}

/* `deviation` may be `x`. */
static void subtract(const struct matlunch_config *config, const double *x, const double *mean,
                     double *deviation)
{
    const double *scale = config->scale;
    size_t n = config->n;
    if (scale) {
#pragma omp simd
        for (size_t i = 0; i < n; i++)
            deviation[i] = x[i] / scale[i] - mean[i];
    } else {
#pragma omp simd
        for (size_t i = 0; i < n; i++)
            deviation[i] = x[i] - mean[i];
    }
}

size_t centre_deviations(const struct player *player, const struct round *round, size_t first,
                         double *deviations)
{
    size_t n = player->config->n;
    size_t count = round->rows - first < CHUNK_ROWS ? round->rows - first : CHUNK_ROWS;
    for (size_t row = 0; row < count; row++)
        subtract(player->config, round->given + (first + row) * n, centre_mean(player),
                 deviations + row * n);
    return count;
}

/* Moves the mean by a row's deviation from it, and returns the mass with that row. With half_life a
 * step that would round to nothing is one last bit, or the mean would stall short of a constant
 * feature, whose scatter would in time be that round-off alone. */
static double advance(const struct player *player, double mass, const double *deviation,
                      double *mean)
{
    mass = player->keep * mass + 1;
    double share = 1 / mass;
    size_t n = player->config->n;
    for (size_t i = 0; player->keep < 1 && i < n; i++)
        if (deviation[i] != 0 && mean[i] + share * deviation[i] == mean[i])
            mean[i] = nextafter(mean[i], copysign(INFINITY, deviation[i]));
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        mean[i] += share * deviation[i];
    return mass;
}

static enum matlunch_status check_scaled(const struct matlunch_config *config, const double *x,
                                         size_t row, struct matlunch_error *error)
{
    for (size_t i = 0; config->scale && i < config->n; i++) {
        if (fabs(x[i]) <= INPUT_LIMIT * config->scale[i])
            continue;
        refusal_write(error,
                      "x divided by scale is %g, past the limit of 1e100; use a larger scale",
                      x[i] / config->scale[i]);
        refusal_place(error, row, i);
        return MATLUNCH_NUMERICAL;
    }
    return MATLUNCH_OK;
}

/* Each row is taken from the mean of all before it, those of its own block included. */
static enum matlunch_status centre_admit(struct player *player, struct round *round,
                                         struct matlunch_error *error)
{
    size_t n = player->config->n;
    double *mean = memcpy(player->spare, centre_mean(player), n * sizeof *mean);
    double mass = player->ledger->mass;
    for (size_t row = 0; row < round->rows; row++) {
        double *x = round->values + row * n;
        enum matlunch_status status = check_scaled(player->config, x, row, error);
        if (status)
            return status;
        subtract(player->config, x, mean, x);
        round->scales[row] = player->keep * mass / (player->keep * mass + 1);
        mass = advance(player, mass, x, mean);
    }
    return MATLUNCH_OK;
}

static void centre_follow(struct player *player, const struct round *round, double *mean)
{
    double mass = player->ledger->mass;
    for (size_t row = 0; row < round->rows; row++)
        mass = advance(player, mass, round->increment.values + row * player->config->n, mean);
}

const struct stage centre_stage = {
    .section = "mean",
    .length = centre_length,
    .is_sound = centre_is_sound,
    .admit = centre_admit,
    .follow = centre_follow,
};
