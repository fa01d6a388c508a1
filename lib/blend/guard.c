#include "lib/blend/guard.h"

#include <math.h>

#define WIDTH 10           /* of the range, in peak errors or in median deviations */
#define HEADROOM 100       /* so wide that a quiet spell does not close the range */
#define SETTLING 10        /* with fewer errors than this, the range is wider */
#define FIRST_WIDENING 100 /* with none, since a few forecasts may agree by chance */
#define WILDNESS_RATE 0.04
#define WILD_TWICE (1.5 * WILDNESS_RATE) /* more than one wild forecast can give */

/* The scale of the median's errors, widened while it rests on few of them. */
static double error_scale(const struct guard *guard)
{
    double widening = fmax(1, SETTLING / fmax(1, (double)guard->errors.count));
    return guard->errors.peak * widening * widening;
}

/* Lists in columns.spare the forecasts of experts whose wildness is below `limit`. */
static size_t list_voters(const struct experts *experts, double limit)
{
    size_t count = 0;
    for (size_t i = 0; i < experts->count; i++)
        if (!isnan(experts->columns.given[i]) && experts->list[i].wildness < limit)
            experts->columns.spare[count++] = experts->columns.given[i];
    return count;
}

struct range guard_range(const struct guard *guard, const struct experts *experts)
{
    /* An expert that was wild more than once lately has no say, unless nobody else is here. */
    double *votes = experts->columns.spare;
    size_t count = list_voters(experts, WILD_TWICE);
    if (!count)
        count = list_voters(experts, INFINITY);

    /* Of two middle forecasts take the nearer to the last outcome: their mean may be wild too. */
    double center = lower_median(votes, count), upper = INFINITY;
    for (size_t i = count / 2; i < count; i++)
        upper = votes[i] < upper ? votes[i] : upper;
    if (fabs(upper - guard->last_outcome) < fabs(center - guard->last_outcome))
        center = upper;

    for (size_t i = 0; i < count; i++)
        votes[i] = fabs(votes[i] - center);
    double deviation = lower_median(votes, count) * (guard->errors.count ? 1 : FIRST_WIDENING);
    double radius = WIDTH * fmax(deviation, error_scale(guard));
    return (struct range){center, radius > 0 ? radius : INFINITY};
}

size_t guard_admit(const struct experts *experts, struct range range)
{
    size_t count = 0;
    for (size_t i = 0; i < experts->count; i++) {
        double x = experts->columns.given[i];
        bool is_admitted = fabs(x - range.center) <= range.radius;
        experts->columns.admitted[i] = is_admitted ? x : NAN;
        count += is_admitted;
    }
    return count;
}

bool guard_remembers(const struct expert *expert)
{
    return expert->wildness > WILDNESS_RATE / 2;
}

static void note_wildness(struct expert *expert, bool was_wild)
{
    expert->wildness += WILDNESS_RATE * (was_wild - expert->wildness);
}

/* If a wild outcome was foreseen by an expert that was set aside but has not lately been wild, then
 * the median was wrong. After two such trials, those who missed have no say in it. */
static void note_dissent(struct experts *experts, double y, double radius)
{
    const double *x = experts->columns.given;
    bool was_foreseen = false;
    for (size_t i = 0; i < experts->count; i++)
        was_foreseen |= isnan(experts->columns.admitted[i]) && fabs(x[i] - y) <= radius &&
                        !guard_remembers(&experts->list[i]);
    for (size_t i = 0; was_foreseen && i < experts->count; i++)
        if (!isnan(x[i]))
            note_wildness(&experts->list[i], fabs(x[i] - y) > radius);
}

bool guard_note_outcome(struct guard *guard, struct experts *experts, struct range range, double y)
{
    /* The errors may have grown while the key waited. */
    double radius = fmax(isinf(range.radius) ? 0 : range.radius, WIDTH * error_scale(guard));
    bool is_wild = guard->errors.count && fabs(y - range.center) > radius;
    envelope_note(&guard->errors, y - range.center, HEADROOM);
    if (is_wild)
        note_dissent(experts, y, radius);
    else
        guard->last_outcome = y;
    return !is_wild;
}

void guard_note_experts(struct experts *experts, double forecast, double y)
{
    for (size_t i = 0; i < experts->count; i++) {
        double x = experts->columns.given[i];
        bool is_farther = fabs(x - y) > fabs(forecast - y);
        if (!isnan(x))
            note_wildness(&experts->list[i], isnan(experts->columns.admitted[i]) && is_farther);
    }
}

bool guard_is_sound(const struct guard *guard, const struct experts *experts, uint64_t t)
{
    for (size_t i = 0; i < experts->count; i++)
        if (!is_within(experts->list[i].wildness, 0, 1))
            return false;
    return envelope_is_sound(&guard->errors, t) && !(fabs(guard->last_outcome) > INPUT_LIMIT);
}
