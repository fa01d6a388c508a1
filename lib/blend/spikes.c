#include "lib/blend/spikes.h"

#include "lib/blend/loss.h"

#define CALL_GAP 30   /* an expert calls a spike when this many times its usual gap from the mix */
#define GAP_STEP 1.5  /* the most that one trial multiplies or divides the usual gap by */
#define CALL_REACH 10 /* times its largest good call: a larger one is not believed */
#define LEAST_BELIEF 0.4
#define GOOD_CALL 0.5 /* saves this share of the mix's loss */

static bool is_call(const struct expert *expert, double gap)
{
    return gap > CALL_GAP * expert->usual_gap;
}

/* The usual gap may have grown while the outcome was awaited, so a gap of the size of its good
 * calls is judged as one too. */
static bool may_have_called(const struct expert *expert, double gap)
{
    return is_call(expert, gap) ||
           (expert->belief >= LEAST_BELIEF && CALL_REACH * gap > expert->largest_call);
}

double spikes_forecast(const struct experts *experts, double mixed, struct range *range)
{
    double total = 0, pull = 0;
    for (size_t i = 0; i < experts->count; i++) {
        const struct expert *expert = &experts->list[i];
        double x = experts->columns.given[i], gap = fabs(x - mixed);
        if (expert->belief >= LEAST_BELIEF && is_call(expert, gap) &&
            gap <= CALL_REACH * expert->largest_call) {
            total += expert->belief;
            pull += expert->belief * (x - mixed);
            range->radius = fmax(range->radius, fabs(x - range->center));
        }
    }
    return clamp(mixed + pull / fmax(total, 1), -INPUT_LIMIT, INPUT_LIMIT);
}

void spikes_learn(struct experts *experts, double mixed, double y, double quantile)
{
    for (size_t i = 0; i < experts->count; i++) {
        struct expert *expert = &experts->list[i];
        double x = experts->columns.given[i], gap = fabs(x - mixed), usual = expert->usual_gap;
        if (isnan(x))
            continue;
        if (expert->trials > 1 && may_have_called(expert, gap)) {
            double own = loss_in_units(quantile, x - y, gap);
            double of_mix = loss_in_units(quantile, mixed - y, gap);
            double saved = own < of_mix ? 1 - own / of_mix : 0;
            if (saved > GOOD_CALL)
                expert->largest_call = fmax(expert->largest_call, gap);
            if (gap <= CALL_REACH * expert->largest_call) /* so one wild forecast costs nothing */
                expert->belief += (saved - expert->belief) / 2;
        }
        expert->usual_gap = usual > 0 ? clamp(gap, usual / GAP_STEP, usual * GAP_STEP) : gap;
    }
}

bool spikes_are_sound(const struct experts *experts)
{
    for (size_t i = 0; i < experts->count; i++) {
        const struct expert *expert = &experts->list[i];
        if (!is_within(expert->belief, 0, 1) || !is_within(expert->usual_gap, 0, 4 * INPUT_LIMIT) ||
            !is_within(expert->largest_call, 0, 4 * INPUT_LIMIT))
            return false;
    }
    return true;
}
