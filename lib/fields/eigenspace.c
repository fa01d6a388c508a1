#include "lib/fields/eigenspace.h"

#include "lib/core/dice.h"
#include "lib/engines/spectral.h"
#include "lib/spectrum/graded.h"

#include <cblas.h>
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

size_t eigenspace_index(const struct matlunch *learner, size_t rank)
{
    return learner->rule->game->rewards ? learner->config.n - 1 - rank : rank;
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

static struct span eigenspace_of(const struct matlunch *learner, size_t index, bool is_sharp)
{
    const double *eigenvalues = sum_eigenvalues(learner->sum);
    double tolerance = is_sharp ? TIE_TOLERANCE * eigenvalues[index]
                                : spectral_resolution(&learner->config, eigenvalues, 0);
    return cluster_around(eigenvalues, learner->config.n, index, tolerance);
}

bool eigenspace_sharpen(struct matlunch *learner)
{
    const struct matlunch_config *config = &learner->config;
    const double *eigenvalues = sum_eigenvalues(learner->sum);
    double least_wanted = eigenvalues[learner->rule->game->rewards ? config->n - config->k : 0];
    return least_wanted < GRADED_SHARE * eigenvalues[config->n - 1] &&
           eigenvalues[0] >= -spectral_resolution(config, eigenvalues, 0) &&
           sum_sharpen(learner->sum);
}

static bool holds(struct span span, size_t index)
{
    return index >= span.first && index < span.end;
}

/* row -= (unit* row) unit, on `count` numbers. */
static void remove_part(const struct matlunch_config *config, const double *unit, double *row,
                        int count)
{
    if (config->space != MATLUNCH_COMPLEX) {
        cblas_daxpy(count, -cblas_ddot(count, unit, 1, row, 1), unit, 1, row, 1);
        return;
    }
    double part[2];
    cblas_zdotc_sub(count, unit, 1, row, 1, part);
    cblas_zaxpy(count, (double[2]){-part[0], -part[1]}, unit, 1, row, 1);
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
            remove_part(config, row + first - back * length, row + first,
                        (int)(span.end - span.first));
    double norm = sqrt(values_dot(row + first, row + first, end - first));
    for (size_t i = first; i < end && norm > 0; i++)
        row[i] /= norm;
    return norm;
}

/* The coordinates of `count` Gaussian vectors, which are drawn in `scratch`. */
static void draw_coordinates(struct matlunch *learner, struct dice *dice, size_t count,
                             double *scratch, double *coordinates)
{
    dice_gaussians(dice, scratch, count * vector_length(&learner->config));
    sum_to_eigenbasis(learner->sum, count, scratch, coordinates);
}

/* A unit vector, uniform on the span. */
static void draw_within(struct matlunch *learner, struct dice *dice, struct span span, double *u)
{
    draw_coordinates(learner, dice, 1, u, learner->spare);
    confine(&learner->config, learner->spare, span, 0);
    sum_from_eigenbasis(learner->sum, 1, learner->spare, u);
}

/* W is the integral over levels of the projection onto the eigenvectors that weigh at least the
 * level. So draw a level, with odds in proportion to that projection's rank, and then a direction
 * within it. Two eigenvectors are told apart only as often as their weights differ, which makes
 * the draw exact and stable without any tolerance for ties. */
void eigenspace_draw_direction(struct matlunch *learner, double *u)
{
    size_t n = learner->config.n;
    const double *density = spectral_density(learner);
    struct dice dice = dice_for(learner->config.seed, learner->ledger.t, DICE_DIRECTION);
    size_t index = dice_index(&dice, density, n);
    double level = density[index] * dice_uniform(&dice);
    struct span span = {index, index + 1};
    while (span.first > 0 && density[span.first - 1] >= level)
        span.first--;
    while (span.end < n && density[span.end] >= level)
        span.end++;
    draw_within(learner, &dice, span, u);
}

void eigenspace_draw_eigenvector(struct matlunch *learner, double *u)
{
    struct dice dice = dice_for(learner->config.seed, learner->ledger.t, DICE_DIRECTION);
    size_t index = dice_index(&dice, spectral_density(learner), learner->config.n);
    if (learner->config.space == MATLUNCH_CLASSICAL)
        *u = (double)index;
    else
        draw_within(learner, &dice, eigenspace_of(learner, index, false), u);
}

/* Systematic sampling: lay the chances k * density end to end, and take the eigenvectors under k
 * points a unit apart. No chance exceeds 1, so none is taken twice. */
void eigenspace_draw_subspace(struct matlunch *learner, double *rows)
{
    const struct matlunch_config *config = &learner->config;
    double k = (double)config->k;
    const double *density = spectral_density(learner);
    struct dice dice = dice_for(config->seed, learner->ledger.t, DICE_SUBSPACE);
    double to_next_point = dice_uniform(&dice);
    draw_coordinates(learner, &dice, config->k, rows, learner->frame);

    struct span span = {0, 0};
    size_t siblings = 0;
    for (size_t rank = 0, row = 0; row < config->k; rank++) {
        size_t index = eigenspace_index(learner, rank);
        to_next_point -= k * density[index];
        if (to_next_point > 0 && config->n - rank > config->k - row)
            continue;
        to_next_point += 1;
        if (!holds(span, index)) {
            span = cluster_around(density, config->n, index, EQUAL_CHANCE / k);
            siblings = 0;
        }
        confine(config, learner->frame + row++ * vector_length(config), span, siblings++);
    }
    sum_from_eigenbasis(learner->sum, config->k, learner->frame, rows);
}

/* What components continue before an update has returned any. They are the same for every seed,
 * and positive, so that a component whose entries share a sign comes out positive. */
static void write_first_anchors(const struct matlunch_config *config, double *rows)
{
    struct dice dice = dice_for(0, 0, DICE_COMPONENTS);
    size_t length = frame_length(config);
    for (size_t i = 0; i < length; i++)
        rows[i] = i % number_length(config) ? 0 : dice_uniform(&dice);
}

/* Each is the unit vector of its eigenspace that is nearest its anchor, which settles its sign or
 * phase too. */
void eigenspace_components(struct matlunch *learner, double *rows)
{
    const struct matlunch_config *config = &learner->config;
    bool is_sharp = eigenspace_sharpen(learner);
    if (!learner->has_anchors)
        write_first_anchors(config, rows);
    sum_to_eigenbasis(learner->sum, config->k, learner->has_anchors ? learner->anchors : rows,
                      learner->frame);

    struct span span = {0, 0};
    size_t siblings = 0;
    for (size_t rank = 0; rank < config->k; rank++, siblings++) {
        size_t index = eigenspace_index(learner, rank);
        if (!holds(span, index)) {
            span = eigenspace_of(learner, index, is_sharp);
            siblings = 0;
        }
        double *row = learner->frame + rank * vector_length(config);
        if (confine(config, row, span, siblings) < LEAST_OVERLAP) {
            struct dice dice = dice_for(rank + 1, learner->ledger.t, DICE_COMPONENTS);
            draw_coordinates(learner, &dice, 1, rows, row);
            confine(config, row, span, siblings);
        }
    }
    sum_from_eigenbasis(learner->sum, config->k, learner->frame, rows);
}
