#include "lib/sum/payoff.h"

#include <math.h>

/* In refreshes. */
static const double most_credit = 4, longest_pause = 64, decomposition = 3;

double payoff_refresh_cost(const struct payoff *payoff)
{
    double n = (double)payoff->n;
    return n * (0.06 * n * n + 4000);
}

/* The lazy back end follows dyads singly, or refreshes and weighs the rows. */
double payoff_term_cost(const struct payoff *payoff, const struct term *term)
{
    double refresh = payoff_refresh_cost(payoff);
    double singly = 4 * (double)(payoff->n * payoff->n) * (double)term_rows(term);
    if (term->kind == TERM_MATRIX || payoff->space == MATLUNCH_COMPLEX)
        return decomposition * refresh;
    return fmin(singly, fmin(refresh + singly / 12, decomposition * refresh));
}

double payoff_reading_cost(const struct payoff *payoff, size_t count)
{
    return fmin((double)(count * payoff->n * payoff->n), payoff_refresh_cost(payoff));
}

void payoff_earn(struct payoff *payoff, double cost)
{
    payoff->credit = fmin(payoff->credit + cost, most_credit * payoff_refresh_cost(payoff));
    payoff->next_pause = fmax(payoff->next_pause - cost / 8, 0);
}

void payoff_fail(struct payoff *payoff)
{
    double refresh = payoff_refresh_cost(payoff);
    payoff->pause = payoff->next_pause;
    payoff->next_pause = fmin(2 * (payoff->next_pause + refresh), longest_pause * refresh);
}
