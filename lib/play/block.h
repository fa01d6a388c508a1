/* A round of several rows. Each is charged to the same prediction, and the sum gains
 * L = sum of keep^(B - b) s_b x_b x_b*, for b from 1 to B and s_b the row's own factor. */
#ifndef PLAY_BLOCK_H
#define PLAY_BLOCK_H

#include "lib/core/player.h"

/* Beyond that of a single row. */
struct matlunch_cost block_cost(const struct matlunch_config *config, size_t rows);

/* Points the round at new scratch for its rows. The caller frees `block`. False without memory. */
bool block_allocate(const struct player *player, struct round *round);

/* Once the stages have admitted the rows: makes the instance, and sets `strays`. */
void block_assemble(const struct player *player, struct round *round);

/* Once the engine has charged them: scales the rows' losses, and sets the round's to their
 * discounted total. Returns their plain total. */
double block_total(struct round *round);

#endif
