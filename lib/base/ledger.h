/* A learner's running totals, and a bounded history of them. */
#ifndef BASE_LEDGER_H
#define BASE_LEDGER_H

#include "lib/matlunch.h"

/* The last t, and the largest horizon: every count up to it is exact as a double. */
#define TRIAL_LIMIT (UINT64_C(1) << 53)

/* Limits on magnitudes. Each is so far above the last that TRIAL_LIMIT trials cannot reach it, and
 * that state imported right at a limit absorbs further trials without passing it. */
#define INPUT_LIMIT 1e100 /* an entry of a trial, or a parameter */
#define STEP_LIMIT 1e220  /* a trial's loss, or an entry of its increment */
#define ENTRY_LIMIT 1e250 /* an entry of the running sum */
#define TOTAL_LIMIT 1e280 /* a running total */

/* Whether a value that was read back lies in [least, most]. NaN does not. */
static inline bool is_within(double value, double least, double most)
{
    return value >= least && value <= most;
}

/* A sum that keeps what rounding took from `value`. */
struct running {
    double value;
    double residue;
};

/* sum <- keep sum + step. */
void running_add(struct running *sum, double keep, double step);

/* The section "ledger" holds it byte for byte, so a new total needs a section of its own. */
struct ledger {
    uint64_t t;
    double mass; /* N: t, discounted */
    struct running total_loss;
    struct running linear_loss; /* of tr(W increment) */
    struct running gap;         /* what the rule's bound is made of: Delta, for Hedge */
    double best_loss;
    double bound;
};

_Static_assert(sizeof(struct ledger) == 80, "the ledger is stored as it is");

struct matlunch_totals ledger_totals(const struct ledger *ledger);

/* Whether a ledger that was read back is safe to carry on from. */
bool ledger_is_sound(const struct ledger *ledger, bool forgets, bool has_comparator);

/* The totals as t first reached each multiple of a stride, which doubles whenever the marks run
 * out. */
struct history {
    uint64_t stride; /* that the marks were last thinned to */
    size_t count;
    struct matlunch_point marks[MATLUNCH_HISTORY_LIMIT - 1];
};

uint64_t history_stride(uint64_t t);

/* Call it whenever t may have grown. */
void history_note(struct history *history, const struct ledger *ledger);

size_t history_points(const struct history *history, const struct ledger *ledger,
                      struct matlunch_point *points);
bool history_is_sound(const struct history *history, uint64_t t);

#endif
