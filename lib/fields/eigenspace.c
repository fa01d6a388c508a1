#include "lib/fields/eigenspace.h"

#include "lib/base/rng.h"
#include "lib/engines/spectral.h"
#include "lib/numerics/kernels/numbers.h"

#include <math.h>
#include <string.h>

/* A component this close to orthogonal to its anchor has nothing to continue. */
#define LEAST_OVERLAP 1e-10

/* Eigenvectors whose chances of being in the subspace are this close are drawn as one space. */
#define EQUAL_CHANCE 1e-8

/* The eigenvectors from `first` up to `end`. */
struct span {
    size_t first;
    size_t end;
};

size_t eigenspace_index(const struct player *player, size_t rank)
{
    return player->rule->game->rewards ? player->config->n - 1 - rank : rank;
}

/* The run of sorted values around `index` in which no step exceeds `tolerance`. */
static struct span cluster_around(const double *values, size_t n, size_t index, double tolerance)
{
    struct span span = {index, index + 1};
    while (span.first > 0 && fabs(values[span.first] - values[span.first - 1]) <= tolerance)
        span.first--;
    while (span.end < n && fabs(values[span.end] - values[span.end - 1]) <= tolerance)
        span.end++;
    return span;
}

static struct span eigenspace_of(const struct player *player, size_t index)
{
    const double *eigenvalues = sum_eigenvalues(player->sum);
    double tolerance = spectral_tie(player, eigenvalues, eigenvalues[index]);
    return cluster_around(eigenvalues, player->config->n, index, tolerance);
}

void eigenspace_sharpen(struct player *player)
{
    const struct matlunch_config *config = player->config;
    sum_sharpen(player->sum, player->rule->game->rewards ? config->n - config->k : 0);
}

static bool holds(struct span span, size_t index)
{
    return index >= span.first && index < span.end;
}

/* Projects a row of coordinates onto the span, makes it orthogonal to the `siblings` rows just
 * before it, and scales it to unit length. Returns the length that it had left. */
static double confine(const struct matlunch_config *config, double *row, struct span span,
                      size_t siblings)
{
    size_t length = vector_length(config);
    size_t first = span.first * number_length(config);
    size_t end = span.end * number_length(config);
    memset(row, 0, first * sizeof *row);
    memset(row + end, 0, (length - end) * sizeof *row);
    /* The second pass removes what cancellation left in the first. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t back = 1; back <= siblings; back++)
            numbers_remove_part(number_length(config), span.end - span.first,
                                row + first - back * length, row + first);
    double norm = sqrt(values_dot(row + first, row + first, end - first));
    for (size_t i = first; i < end && norm > 0; i++)
        row[i] /= norm;
    return norm;
}

/* The coordinates of `count` Gaussian vectors, which are drawn in `scratch`. */
static void draw_coordinates(struct player *player, struct rng *rng, size_t count, double *scratch,
                             double *coordinates)
{
    rng_gaussians(rng, scratch, count * vector_length(player->config));
    sum_to_eigenbasis(player->sum, count, scratch, coordinates);
}

/* A unit vector, uniform on the span. */
static void draw_within(struct player *player, struct rng *rng, struct span span, double *u)
{
    draw_coordinates(player, rng, 1, u, player->spare);
    confine(player->config, player->spare, span, 0);
    sum_from_eigenbasis(player->sum, 1, player->spare, u);
}

/* W is the integral over levels of the projection onto the eigenvectors that weigh at least the
 * level. So draw a level, with odds in proportion to that projection's rank, and then a direction
 * within it. Two eigenvectors are told apart only as often as their weights differ, which makes
 * the draw exact and stable without any tolerance for ties. */
void eigenspace_draw_direction(struct player *player, double *u)
{
    size_t n = player->config->n;
    const double *density = spectral_density(player);
    struct rng rng = rng_for(player->config->seed, player->ledger->t, RNG_DIRECTION);
    size_t index = rng_index(&rng, density, n);
    double level = density[index] * rng_uniform(&rng);
    struct span span = {index, index + 1};
    while (span.first > 0 && density[span.first - 1] >= level)
        span.first--;
    while (span.end < n && density[span.end] >= level)
        span.end++;
    draw_within(player, &rng, span, u);
}

void eigenspace_draw_eigenvector(struct player *player, double *u)
{
    struct rng rng = rng_for(player->config->seed, player->ledger->t, RNG_DIRECTION);
    size_t index = rng_index(&rng, spectral_density(player), player->config->n);
    if (player->config->space == MATLUNCH_CLASSICAL)
        *u = (double)index;
    else
        draw_within(player, &rng, eigenspace_of(player, index), u);
}

/* Systematic sampling: lay the chances k * density end to end, and take the eigenvectors under k
 * points a unit apart. No chance exceeds 1, so none is taken twice. */
void eigenspace_draw_subspace(struct player *player, double *rows)
{
    const struct matlunch_config *config = player->config;
    double k = (double)config->k;
    const double *density = spectral_density(player);
    struct rng rng = rng_for(config->seed, player->ledger->t, RNG_SUBSPACE);
    double to_next_point = rng_uniform(&rng);
    draw_coordinates(player, &rng, config->k, rows, player->frame);

    struct span span = {0, 0};
    size_t siblings = 0;
    for (size_t rank = 0, row = 0; row < config->k; rank++) {
        size_t index = eigenspace_index(player, rank);
        to_next_point -= k * density[index];
        if (to_next_point > 0 && config->n - rank > config->k - row)
            continue;
        to_next_point += 1;
        if (!holds(span, index)) {
            span = cluster_around(density, config->n, index, EQUAL_CHANCE / k);
            siblings = 0;
        }
        confine(config, player->frame + row++ * vector_length(config), span, siblings++);
    }
    sum_from_eigenbasis(player->sum, config->k, player->frame, rows);
}

/* What components continue before an update has returned any. They are the same for every seed,
 * and positive, so that a component whose entries share a sign comes out positive. */
static void write_first_anchors(const struct matlunch_config *config, size_t length, double *rows)
{
    struct rng rng = rng_for(0, 0, RNG_COMPONENTS);
    for (size_t i = 0; i < length; i++)
        rows[i] = i % number_length(config) ? 0 : rng_uniform(&rng);
}

/* Each is the unit vector of its eigenspace that is nearest its anchor, which settles its sign or
 * phase too. */
void eigenspace_components(struct player *player, double *rows)
{
    const struct matlunch_config *config = player->config;
    eigenspace_sharpen(player);
    const struct stage_state *anchors = &player->stages[STAGE_ANCHORS];
    if (!anchors->is_set)
        write_first_anchors(config, anchors->length, rows);
    sum_to_eigenbasis(player->sum, config->k, anchors->is_set ? anchors->values : rows,
                      player->frame);

    struct span span = {0, 0};
    size_t siblings = 0;
    for (size_t rank = 0; rank < config->k; rank++, siblings++) {
        size_t index = eigenspace_index(player, rank);
        if (!holds(span, index)) {
            span = eigenspace_of(player, index);
            siblings = 0;
        }
        double *row = player->frame + rank * vector_length(config);
        if (confine(config, row, span, siblings) < LEAST_OVERLAP) {
            struct rng rng = rng_for(rank + 1, player->ledger->t, RNG_COMPONENTS);
            draw_coordinates(player, &rng, 1, rows, row);
            confine(config, row, span, siblings);
        }
    }
    sum_from_eigenbasis(player->sum, config->k, player->frame, rows);
}
