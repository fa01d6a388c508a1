/* Whether the leading pairs are cheaper than the whole spectrum, by a fixed model of the costs. No
 * clock is read. All are in the nanoseconds that real numbers would take. */
#ifndef SUM_PAYOFF_H
#define SUM_PAYOFF_H

#include "lib/sum/term.h"

struct payoff {
    enum matlunch_space space;
    size_t n;
    double credit; /* what the whole spectrum would have cost lately, less what the pairs have */
    double pause;  /* that the whole spectrum is to spend before the pairs are tried again */
    double next_pause;
};

/* What the whole spectrum spends on a refresh, on a term, and on reading `count` eigenvectors. */
double payoff_refresh_cost(const struct payoff *payoff);
double payoff_term_cost(const struct payoff *payoff, const struct term *term);
double payoff_reading_cost(const struct payoff *payoff, size_t count);

/* The pairs have spared the whole spectrum that much. */
void payoff_earn(struct payoff *payoff, double cost);

/* The pairs have failed. Failures that follow closely on each other double the pause. */
void payoff_fail(struct payoff *payoff);

#endif
