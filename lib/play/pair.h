/* Another player's sum and mean, in this one's order of features and in its scale. */
#ifndef PLAY_PAIR_H
#define PLAY_PAIR_H

#include "lib/core/player.h"

struct pair {
    struct player *player;
    struct player *other;
    double *sum;    /* a matrix: the other's */
    double *spare;  /* a matrix */
    double *shift;  /* n: the other's mean less this one's; zeros unless centred */
    double stretch; /* the most by which the change of scale lengthens a row */
    double growth;  /* the factor by which it multiplies the sum's trace */
};

/* Refuses two learners that do not fit, with `verb` in the message. Call pair_close either way. */
enum matlunch_status pair_open(struct pair *pair, const char *verb, struct matlunch *learner,
                               struct matlunch *other, const size_t *order,
                               struct matlunch_error *error);
void pair_close(struct pair *pair);

#endif
