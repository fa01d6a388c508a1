/* Tells wild forecasts and outcomes from ordinary ones, by their distance from the trial's median
 * forecast. */
#ifndef BLEND_GUARD_H
#define BLEND_GUARD_H

#include "lib/blend/envelope.h"
#include "lib/blend/experts.h"

/* Stored as it is. */
struct guard {
    struct envelope errors; /* of the median */
    double last_outcome;    /* the last that was not wild, or NaN */
};

/* A forecast farther than `radius` from `center` is wild. */
struct range {
    double center; /* one of the forecasts */
    double radius; /* infinite if nothing gives a scale yet */
};

/* The range for columns.given, which has at least one forecast. */
struct range guard_range(const struct guard *guard, const struct experts *experts);

/* Fills columns.admitted from columns.given, and returns the number admitted. */
size_t guard_admit(const struct experts *experts, struct range range);

/* Notes how far the median missed y. False if y is wild, and should teach the weights nothing. */
bool guard_note_outcome(struct guard *guard, struct experts *experts, struct range range, double y);

/* Whether an expert has lately been wild. Ask before guard_note_experts. */
bool guard_remembers(const struct expert *expert);

/* Holds it against each expert that was set aside, if `forecast` came nearer to y than it did. */
void guard_note_experts(struct experts *experts, double forecast, double y);

bool guard_is_sound(const struct guard *guard, const struct experts *experts, uint64_t t);

#endif
