/* Five rules that weigh the experts, and the mixer that weighs the rules. All of them forget, and
 * all measure errors in units of the mix's own. Nothing is proved of them: see regret.h. */
#ifndef BLEND_RULES_H
#define BLEND_RULES_H

#include "lib/blend/envelope.h"
#include "lib/blend/experts.h"

enum {
    RULE_COUNT = 5
};

/* Stored as it is. All zeros is the start. */
struct rules {
    struct envelope errors;  /* of the mix */
    double typical_error;    /* a moving root mean square, or mean pinball loss, of the mix */
    double gradient_squares; /* discounted, and weighted as the rule weighs */
    double poly_peak;        /* the largest squared step, discounted */
    double mixer_gains[RULE_COUNT];
    double mixer_squares;
};

struct forecasts {
    double of_rule[RULE_COUNT];
    double mixed;
};

/* Forecasts from columns.admitted, and leaves the weights of the mix in columns.weights. */
struct forecasts rules_forecast(const struct rules *rules, const struct experts *experts);

/* Learns the outcome of the trial in the columns, for which `issued` was forecast. */
void rules_learn(struct rules *rules, struct experts *experts, const struct forecasts *issued,
                 double y, double quantile);

bool rules_are_sound(const struct rules *rules, const struct experts *experts, uint64_t t);

#endif
