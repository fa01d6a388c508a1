#include "lib/base/ledger.h"

#include <float.h>
#include <math.h>
#include <string.h>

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

bool ledger_is_sound(const struct ledger *ledger, bool forgets, bool has_comparator)
{
    double t = (double)ledger->t;
    return ledger->t <= TRIAL_LIMIT && ledger->mass >= (forgets ? fmin(t, 1) : t) &&
           ledger->mass <= t && running_is_sound(ledger->total_loss) &&
           running_is_sound(ledger->linear_loss) && running_is_sound(ledger->gap) &&
           ledger->gap.value >= 0 && !isinf(ledger->bound) &&
           (has_comparator ? fabs(ledger->best_loss) <= 4 * TOTAL_LIMIT : isnan(ledger->best_loss));
}

uint64_t history_stride(uint64_t t)
{
    uint64_t stride = 1;
    while (stride * MARKS < t)
        stride *= 2;
    return stride;
}

static uint64_t last_marked(const struct history *history)
{
    return history->count ? history->marks[history->count - 1].t : 0;
}

static void mark(struct history *history, struct matlunch_point point)
{
    if (point.t / history->stride > last_marked(history) / history->stride)
        history->marks[history->count++] = point;
}

static struct matlunch_point present(const struct ledger *ledger)
{
    struct matlunch_totals totals = ledger_totals(ledger);
    return (struct matlunch_point){totals.t, totals.regret, totals.bound};
}

void history_note(struct history *history, const struct ledger *ledger)
{
    if (ledger->t > history->stride * MARKS) {
        size_t count = history->count;
        history->stride = history_stride(ledger->t);
        history->count = 0;
        for (size_t i = 0; i < count; i++)
            mark(history, history->marks[i]);
    }
    if (ledger->t)
        mark(history, present(ledger));
}

size_t history_points(const struct history *history, const struct ledger *ledger,
                      struct matlunch_point *points)
{
    size_t count = history->count;
    memcpy(points, history->marks, count * sizeof *points);
    if (ledger->t > last_marked(history))
        points[count++] = present(ledger);
    return count;
}

bool history_is_sound(const struct history *history, uint64_t t)
{
    for (size_t i = 0; i < history->count; i++) {
        const struct matlunch_point *point = &history->marks[i];
        if (point->t <= (i ? point[-1].t : 0) || isinf(point->regret) || isinf(point->bound))
            return false;
    }
    return last_marked(history) <= t;
}
