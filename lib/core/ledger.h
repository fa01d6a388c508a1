/* A learner's running totals, and a bounded history of them. */
#ifndef CORE_LEDGER_H
#define CORE_LEDGER_H

#include "lib/matlunch.h"

/* The last t, and the largest horizon: every count up to it is exact as a double. */
#define TRIAL_LIMIT (UINT64_C(1) << 53)

/* Limits on magnitudes. Each is so far above the last that TRIAL_LIMIT trials cannot reach it, and
 * that state imported right at a limit absorbs further trials without passing it. */
#define INPUT_LIMIT 1e100 /* an entry of a trial, or a parameter */
#define STEP_LIMIT 1e220  /* a trial's loss, or an entry of its increment */
#define ENTRY_LIMIT 1e250 /* an entry of the running sum */
#define TOTAL_LIMIT 1e280 /* a running total */

/* A sum that keeps what rounding took from `value`. */
struct running {
    double value;
    double residue;
};

/* sum <- keep sum + step. */
void running_add(struct running *sum, double keep, double step);

/* Saved and journalled byte for byte. */
struct ledger {
    uint64_t t;
    double mass; /* N: t, discounted */
    struct running total_loss;
    struct running linear_loss; /* of tr(W increment) */
    struct running gap;         /* what the rule's bound is made of: Delta, for Hedge */
    double best_loss;
    double bound;
};

struct matlunch_totals ledger_totals(const struct ledger *ledger);

/* Whether a ledger that was read back is safe to carry on from. */
bool ledger_is_sound(const struct ledger *ledger, const struct matlunch_config *config);

/* The totals at every multiple of a stride, which doubles whenever the marks run out. The stride
 * and the number of marks follow from t. */
struct history {
    struct history_mark {
        double regret;
        double bound;
    } marks[MATLUNCH_HISTORY_LIMIT - 1];
};

size_t history_length(uint64_t t);

/* Call it after every trial. */
void history_note(struct history *history, const struct ledger *ledger);

size_t history_points(const struct history *history, const struct ledger *ledger,
                      struct matlunch_point *points);
bool history_is_sound(const struct history *history, uint64_t t);

#endif
