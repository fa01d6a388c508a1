#include "lib/stages/outliers.h"

#include "lib/stages/centre.h"
#include "lib/stages/experts.h"

#include <cblas.h>
#include <math.h>

enum {
    FREE_TRIALS = 10, /* which are never refused */
    FACTOR = 100,     /* times the reach: the furthest that a later one may be */
};

/* Below this, a sum of squares may have lost terms to underflow. */
#define LEAST_SAFE_SQUARE 1e-280

static size_t outliers_length(const struct rule *rule, const struct matlunch_config *config)
{
    return centre_stage.length(rule, config) || experts_stage.length(rule, config);
}

double outliers_reach(struct player *player)
{
    const struct stage_state *state = &player->stages[STAGE_OUTLIERS];
    size_t n = player->config->n;
    if (state->is_set)
        return *state->values;
    if (experts_losses(player))
        return sqrt(values_peak(experts_losses(player), n));
    const double *triangle = sum_triangle(player->sum);
    double trace = 0;
    for (size_t i = 0; i < n; triangle += ++i)
        trace += fabs(triangle[i]);
    return sqrt(trace);
}

/* The entry that is furthest from `origin`. An absent one is never that. */
static size_t furthest(const double *row, size_t n, double origin, double *distance)
{
    size_t index = 0;
    *distance = 0;
    for (size_t i = 0; i < n; i++) {
        if (fabs(row[i] - origin) > *distance) {
            *distance = fabs(row[i] - origin);
            index = i;
        }
    }
    return index;
}

static double distance_of(const struct player *player, const struct round *round, size_t row)
{
    size_t n = player->config->n;
    const double *x = round->values + row * n;
    double distance;
    if (experts_losses(player)) {
        furthest(x, n, round->label, &distance);
        return distance;
    }
    if (player->ledger->t + row == 0)
        return 0; /* there is no mean yet */
    double square = values_dot(x, x, n);
    return square > LEAST_SAFE_SQUARE ? sqrt(square) : cblas_dnrm2((int)n, x, 1);
}

static enum matlunch_status refuse_row(const struct player *player, const struct round *round,
                                       size_t row, struct matlunch_error *error)
{
    size_t n = player->config->n;
    double unused;
    refusal_write(
        error,
        "%s is %.3g from %s, and none before it was more than %.3g away; skip it, or give "
        "force to learn it",
        experts_losses(player) ? "a forecast" : "this row", distance_of(player, round, row),
        experts_losses(player) ? "y" : "the mean", round->reach);
    refusal_place(error, row, furthest(round->values + row * n, n, round->label, &unused));
    return MATLUNCH_OUTLIER;
}

static enum matlunch_status outliers_admit(struct player *player, struct round *round,
                                           struct matlunch_error *error)
{
    round->reach = outliers_reach(player);
    for (size_t row = 0; row < round->rows; row++) {
        double distance = distance_of(player, round, row);
        if (round->is_guarded && player->ledger->t + row >= FREE_TRIALS && round->reach > 0 &&
            distance > FACTOR * round->reach)
            return refuse_row(player, round, row, error);
        round->reach = fmax(round->reach, distance);
    }
    return MATLUNCH_OK;
}

static void outliers_follow(struct player *player, const struct round *round, double *reach)
{
    *reach = round->reach;
    player->stages[STAGE_OUTLIERS].is_set = true;
}

const struct stage outliers_stage = {
    .section = "reach",
    .is_optional = true,
    .length = outliers_length,
    .is_sound = stored_sizes_are_sound,
    .admit = outliers_admit,
    .follow = outliers_follow,
};
