#include "lib/core/ledger.h"

#include <float.h>
#include <math.h>

enum {
    MARKS = MATLUNCH_HISTORY_LIMIT - 1
};

/* Relative to the totals: how far round-off may lift a regret over a bound that it attains. */
#define BOUND_ROUND_OFF 1e-10

/* a + b, and exactly what its rounding lost (Knuth's two-sum). */
static struct running exact_sum(double a, double b)
{
    double value = a + b;
    double from_b = value - a;
    return (struct running){value, (a - (value - from_b)) + (b - from_b)};
}

void running_add(struct running *sum, double keep, double step)
{
    double kept = keep * sum->value;
    struct running next = exact_sum(kept, step);
    *sum = exact_sum(next.value, next.residue + keep * sum->residue);
}

struct matlunch_totals ledger_totals(const struct ledger *ledger)
{
    double total = ledger->total_loss.value;
    double regret = total - ledger->best_loss;
    double excess = regret - ledger->bound;
    bool attained = excess > 0 && excess <= BOUND_ROUND_OFF * fabs(total);
    return (struct matlunch_totals){
        .t = ledger->t,
        .total_loss = total,
        .best_loss = ledger->best_loss,
        .regret = regret,
        .bound = attained ? regret : ledger->bound,
    };
}

static bool running_is_sound(struct running sum)
{
    return fabs(sum.value) <= TOTAL_LIMIT && fabs(sum.residue) <= DBL_EPSILON * fabs(sum.value);
}

bool ledger_is_sound(const struct ledger *ledger, const struct matlunch_config *config)
{
    double t = (double)ledger->t;
    double least_mass = config->half_life > 0 ? fmin(t, 1) : t;
    return ledger->t <= TRIAL_LIMIT && ledger->mass >= least_mass && ledger->mass <= t &&
           running_is_sound(ledger->total_loss) && running_is_sound(ledger->linear_loss) &&
           running_is_sound(ledger->gap) && ledger->gap.value >= 0 &&
           fabs(ledger->best_loss) <= 4 * TOTAL_LIMIT && !isinf(ledger->bound);
}

static uint64_t stride_at(uint64_t t)
{
    uint64_t stride = 1;
    while (stride * MARKS < t)
        stride *= 2;
    return stride;
}

size_t history_length(uint64_t t)
{
    return t / stride_at(t);
}

void history_note(struct history *history, const struct ledger *ledger)
{
    uint64_t stride = stride_at(ledger->t);
    if (stride > 1 && ledger->t - 1 == stride / 2 * MARKS)
        for (size_t i = 0; i < MARKS / 2; i++)
            history->marks[i] = history->marks[2 * i + 1];
    if (ledger->t % stride == 0) {
        struct matlunch_totals totals = ledger_totals(ledger);
        history->marks[ledger->t / stride - 1] = (struct history_mark){totals.regret, totals.bound};
    }
}

size_t history_points(const struct history *history, const struct ledger *ledger,
                      struct matlunch_point *points)
{
    uint64_t stride = stride_at(ledger->t);
    size_t count = history_length(ledger->t);
    for (size_t i = 0; i < count; i++) {
        struct history_mark mark = history->marks[i];
        points[i] = (struct matlunch_point){(i + 1) * stride, mark.regret, mark.bound};
    }
    if (ledger->t % stride != 0) {
        struct matlunch_totals totals = ledger_totals(ledger);
        points[count++] = (struct matlunch_point){totals.t, totals.regret, totals.bound};
    }
    return count;
}

bool history_is_sound(const struct history *history, uint64_t t)
{
    size_t count = history_length(t);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(history->marks[i].regret) || isinf(history->marks[i].bound))
            return false;
    return true;
}
