/* The rules, and the games that several of them play. */
#ifndef LEARNERS_RULES_H
#define LEARNERS_RULES_H

#include "lib/engines/spectral.h"
#include "lib/play/family.h"

/* Every rule, in the order that users are shown them. RULE(x) stands for the object x_rule. */
#define EVERY_RULE(RULE)                                                                           \
    RULE(laplace)                                                                                  \
    RULE(kt)                                                                                       \
    RULE(last_step_minimax)                                                                        \
    RULE(shtarkov)                                                                                 \
    RULE(hedge)                                                                                    \
    RULE(ftl)                                                                                      \
    RULE(minimax)                                                                                  \
    RULE(fpl)                                                                                      \
    RULE(fpl_fixed)                                                                                \
    RULE(sketch)                                                                                   \
    RULE(pca)                                                                                      \
    RULE(eg)                                                                                       \
    RULE(winnow)

#define DECLARE_RULE(name) extern const struct rule name##_rule;
EVERY_RULE(DECLARE_RULE)

/* ---- log_loss.c: the loss is -x* log(W) x ---- */

extern const struct game log_loss_game;

/* (s + 1)^(s + 1) / s^s: the factor by which one more count raises s^s. */
double log_loss_growth(double count);

/* ln [G(a + p + q) G(a) / G(a + p) G(a + q)] for the gamma function G, accurate however large p or
 * q is. For a = 1 it is the logarithm of the binomial coefficient (p + q choose p). */
double log_binomial(double a, double p, double q);

/* ---- trace_loss.c: the loss is tr(WL), or u*Lu for a rule that issues u ---- */

extern const struct game trace_loss_game;
extern const struct game reconstruction_game; /* with weights that sum to n - k */

/* What the weights sum to: 1, or n - k. */
size_t trace_loss_rank(const struct player *player);

/* The sum of that many least eigenvalues. */
double trace_loss_least(const struct player *player, const double *eigenvalues);

/* ---- Rules with a horizon ---- */

/* The trials still to come, this one included, and at least 1. */
static inline uint64_t trials_left(const struct player *player)
{
    uint64_t horizon = player->config->horizon;
    return horizon > player->ledger->t ? horizon - player->ledger->t : 1;
}

#endif
