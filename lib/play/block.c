#include "lib/play/block.h"

#include <stdlib.h>

/* The rows, and then a factor, a weight and a loss for each. */
static size_t scratch_size(const struct matlunch_config *config, size_t rows)
{
    return rows * (vector_length(config) + 3) * sizeof(double);
}

/* A row is weighed, added, and solved for its distance: 2, 1 and up to 5 times n^2. */
struct matlunch_cost block_cost(const struct matlunch_config *config, size_t rows)
{
    double length = (double)vector_length(config);
    return (struct matlunch_cost){
        .memory = scratch_size(config, rows),
        .record = rows * vector_length(config) * sizeof(double),
        .work = (double)rows * (200 + length * (20 + 8 * length)),
    };
}

bool block_allocate(const struct player *player, struct round *round)
{
    round->values = round->block = malloc(scratch_size(player->config, round->rows));
    if (!round->block)
        return false;
    round->scales = round->values + round->rows * vector_length(player->config);
    round->losses = round->scales + round->rows;
    return true;
}

void block_assemble(const struct player *player, struct round *round)
{
    double *weights = round->losses + round->rows;
    round->keep = 1;
    for (size_t row = round->rows; row-- > 0; round->keep *= player->keep)
        weights[row] = round->keep * round->scales[row];
    round->instance = (struct term){
        .kind = TERM_ROWS,
        .scale = 1,
        .values = round->values,
        .rows = round->rows,
        .weights = weights,
    };
    /* Only a self-tuned rate's bound holds for a loss of any size. */
    round->strays =
        player->rule->range == RANGE_FREE || rule_checks_range(player->rule, player->config);
}

double block_total(struct round *round)
{
    round->loss = round->linear_loss =
        values_dot(round->instance.weights, round->losses, round->rows);
    double total = 0;
    for (size_t row = 0; row < round->rows; row++)
        total += round->losses[row] *= round->scales[row];
    return total;
}
