#include "lib/blend/rules.h"

#include "lib/blend/guard.h"
#include "lib/blend/loss.h"
#include "lib/blend/zeros.h"

#include <float.h>

/* The share that each average or sum forgets in a trial. */
#define TYPICAL_RATE 0.1
#define LONG_RATE 0.04
#define SHORT_RATE 0.2
#define GRADIENT_RATE 0.01
#define POLY_RATE 0.001
#define MIXER_RATE 0.005

#define UNIT_HEADROOM 4 /* of the envelope that is the unit of a step */
#define STEP_REACH 2    /* the most, in that unit, that a step sees two forecasts differ by */
#define RATING_LIMIT 4  /* on ln(an expert's error / the mix's) in one trial */
#define TRUST_ENDS 1.75 /* how far behind the best a rating is when no trust is left, */
#define TRUST_FADES 0.5 /* and over how much it goes */
#define MIXER_SPAN 8    /* no rule has less than e^-8 of another's weight */
#define POLY_FLOOR 1e-12
#define SUM_LIMIT 1e6 /* far above any discounted sum of steps */

/* ---- The rules. Each gives the logarithm of an expert's weight, before trust. ---- */

static double near_mean(const struct rules *rules, const struct expert *expert)
{
    (void)rules;
    return -expert->long_rating;
}

static double recent_best(const struct rules *rules, const struct expert *expert)
{
    (void)rules;
    return -5 * expert->short_rating;
}

static double lasting_best(const struct rules *rules, const struct expert *expert)
{
    (void)rules;
    return -10 * expert->long_rating;
}

/* Exponentiated gradient. It and the next can find experts whose errors cancel. */
static double gradient(const struct rules *rules, const struct expert *expert)
{
    return 2 * expert->gradient_gain / sqrt(rules->gradient_squares + 1);
}

/* ML-Poly, with its gains floored at 0 so that an expert's past is no debt. */
static double poly(const struct rules *rules, const struct expert *expert)
{
    return log((expert->poly_gain + POLY_FLOOR) /
               (expert->poly_squares + rules->poly_peak + POLY_FLOOR));
}

typedef double log_weight(const struct rules *rules, const struct expert *expert);

static log_weight *const every_rule[RULE_COUNT] = {near_mean, recent_best, lasting_best, gradient,
                                                   poly};

/* ---- Forecasting ---- */

/* Trust is 1, or falls to 0 for an expert far behind the best admitted one by both ratings. One
 * that is stuck at zero has none, unless all are. */
static void set_trust(const struct experts *experts)
{
    const double *x = experts->columns.admitted;
    double *trust = experts->columns.trust;
    bool are_all_stuck = true;
    for (size_t i = 0; i < experts->count; i++)
        are_all_stuck &= isnan(x[i]) || zeros_are_stuck(&experts->list[i], x[i]);

    double best_long = INFINITY, best_short = INFINITY;
    for (size_t i = 0; i < experts->count; i++) {
        trust[i] = !isnan(x[i]) && (are_all_stuck || !zeros_are_stuck(&experts->list[i], x[i]));
        if (trust[i] > 0) {
            best_long = fmin(best_long, experts->list[i].long_rating);
            best_short = fmin(best_short, experts->list[i].short_rating);
        }
    }
    for (size_t i = 0; i < experts->count; i++) {
        const struct expert *expert = &experts->list[i];
        double behind = fmin(expert->long_rating - best_long, expert->short_rating - best_short);
        trust[i] *= clamp((TRUST_ENDS - behind) / TRUST_FADES, 0, 1);
    }
}

/* One rule's forecast. It leaves the rule's weights in columns.spare. */
static double apply(log_weight *rule, const struct rules *rules, const struct experts *experts)
{
    const double *trust = experts->columns.trust;
    double *weights = experts->columns.spare;
    double top = -INFINITY;
    for (size_t i = 0; i < experts->count; i++) {
        weights[i] = trust[i] > 0 ? rule(rules, &experts->list[i]) : -INFINITY;
        top = weights[i] > top ? weights[i] : top;
    }
    for (size_t i = 0; i < experts->count; i++)
        weights[i] = trust[i] > 0 ? trust[i] * exp(weights[i] - top) : 0;
    return weighted_mean(weights, experts->columns.admitted, experts->count);
}

static double mixer_rate(const struct rules *rules)
{
    return 4 / sqrt(rules->mixer_squares + 0.01);
}

static double best_gain(const struct rules *rules)
{
    double best = -INFINITY;
    for (size_t k = 0; k < RULE_COUNT; k++)
        best = fmax(best, rules->mixer_gains[k]);
    return best;
}

struct forecasts rules_forecast(const struct rules *rules, const struct experts *experts)
{
    struct forecasts made;
    double shares[RULE_COUNT], best = best_gain(rules), rate = mixer_rate(rules), total = 0;
    for (size_t k = 0; k < RULE_COUNT; k++)
        total += shares[k] = exp(rate * (rules->mixer_gains[k] - best));

    set_trust(experts);
    double *weights = experts->columns.weights;
    for (size_t k = 0; k < RULE_COUNT; k++) {
        made.of_rule[k] = apply(every_rule[k], rules, experts);
        for (size_t i = 0; i < experts->count; i++)
            weights[i] = (k ? weights[i] : 0) + shares[k] / total * experts->columns.spare[i];
    }
    made.mixed = weighted_mean(shares, made.of_rule, RULE_COUNT);
    return made;
}

/* ---- Learning ---- */

struct outcome {
    double y, quantile;
    double unit; /* at least the mix's error, so no trial takes a large step */
};

/* What a forecast f would have gained, to first order, by being x: at most STEP_REACH in size. */
static double step(const struct outcome *outcome, double f, double x)
{
    double error = f - outcome->y;
    double slope = outcome->quantile == 0 || error == 0 ? clamp(error / outcome->unit, -1, 1)
                                                        : (error > 0) - outcome->quantile;
    return slope * clamp((f - x) / outcome->unit, -STEP_REACH, STEP_REACH);
}

/* The gradient rules step from what they would forecast now. Steps from the forecasts that they
 * issued would repeat one correction for every waiting key, and overshoot. */
static void learn_gradient(struct rules *rules, struct experts *experts,
                           const struct outcome *outcome)
{
    const struct columns *columns = &experts->columns;
    double f = apply(gradient, rules, experts), squares = 0;
    for (size_t i = 0; i < experts->count; i++) {
        if (isnan(columns->admitted[i]))
            continue;
        struct expert *expert = &experts->list[i];
        double gain = columns->trust[i] * step(outcome, f, columns->admitted[i]);
        expert->gradient_gain = (1 - GRADIENT_RATE) * expert->gradient_gain + gain;
        squares += columns->spare[i] * gain * gain;
    }
    rules->gradient_squares = (1 - GRADIENT_RATE) * rules->gradient_squares + squares;
}

static void learn_poly(struct rules *rules, struct experts *experts, const struct outcome *outcome)
{
    const struct columns *columns = &experts->columns;
    double f = apply(poly, rules, experts);
    rules->poly_peak *= 1 - POLY_RATE;
    for (size_t i = 0; i < experts->count; i++) {
        if (isnan(columns->admitted[i]))
            continue;
        struct expert *expert = &experts->list[i];
        double gain = columns->trust[i] * step(outcome, f, columns->admitted[i]);
        expert->poly_gain = fmax(0, (1 - POLY_RATE) * expert->poly_gain + gain);
        expert->poly_squares = (1 - POLY_RATE) * expert->poly_squares + gain * gain;
        rules->poly_peak = fmax(rules->poly_peak, gain * gain);
    }
}

/* The mixer judges the rules by what they issued, so it sees which of them suffer from delay. */
static void learn_mixer(struct rules *rules, const struct forecasts *issued,
                        const struct outcome *outcome)
{
    rules->mixer_squares *= 1 - MIXER_RATE;
    for (size_t k = 0; k < RULE_COUNT; k++) {
        double gain = step(outcome, issued->mixed, issued->of_rule[k]);
        rules->mixer_gains[k] = (1 - MIXER_RATE) * rules->mixer_gains[k] + gain;
        rules->mixer_squares += gain * gain / RULE_COUNT;
    }
    double least = best_gain(rules) - MIXER_SPAN / mixer_rate(rules);
    for (size_t k = 0; k < RULE_COUNT; k++)
        rules->mixer_gains[k] = fmax(rules->mixer_gains[k], least);
}

static void learn_typical_error(struct rules *rules, double error, double quantile)
{
    double peak = rules->errors.peak, old = rules->typical_error;
    double rate = fmax(TYPICAL_RATE, 1 / (double)rules->errors.count);
    error = clamp(error, -peak, peak);
    double next = quantile == 0 ? hypot(sqrt(1 - rate) * old, sqrt(rate) * error)
                                : (1 - rate) * old + rate * blend_loss(quantile, error);
    rules->typical_error = fmax(fmin(next, peak), DBL_MIN);
}

/* 1 + the loss, in units of the typical loss. The 1 keeps a lucky hit from counting for much. */
static double softened_loss(const struct rules *rules, double error, double quantile)
{
    return 1 + loss_in_units(quantile, error, rules->typical_error);
}

/* One wild forecast leaves an expert's ratings alone. Those that follow it count. */
static void learn_ratings(const struct rules *rules, struct experts *experts, double mixed,
                          const struct outcome *outcome)
{
    double quantile = outcome->quantile, own = softened_loss(rules, mixed - outcome->y, quantile);
    for (size_t i = 0; i < experts->count; i++) {
        struct expert *expert = &experts->list[i];
        double x = experts->columns.given[i];
        if (isnan(x) || (isnan(experts->columns.admitted[i]) && !guard_remembers(expert)))
            continue;
        double rating = log(softened_loss(rules, x - outcome->y, quantile) / own);
        rating = clamp(quantile == 0 ? rating / 2 : rating, -RATING_LIMIT, RATING_LIMIT);
        double share = 1 / (double)(++expert->rated + 1);
        expert->long_rating += fmax(LONG_RATE, share) * (rating - expert->long_rating);
        expert->short_rating += fmax(SHORT_RATE, share) * (rating - expert->short_rating);
    }
}

void rules_learn(struct rules *rules, struct experts *experts, const struct forecasts *issued,
                 double y, double quantile)
{
    double error = issued->mixed - y;
    envelope_note(&rules->errors, error, UNIT_HEADROOM);
    if (!rules->errors.count)
        return;
    struct outcome outcome = {y, quantile, fmax(rules->errors.peak, fabs(error))};
    learn_typical_error(rules, error, quantile);
    set_trust(experts);
    learn_gradient(rules, experts, &outcome);
    learn_poly(rules, experts, &outcome);
    learn_mixer(rules, issued, &outcome);
    learn_ratings(rules, experts, issued->mixed, &outcome);
}

static bool expert_is_sound(const struct expert *expert, uint64_t t)
{
    return expert->rated <= t && fabs(expert->long_rating) <= RATING_LIMIT &&
           fabs(expert->short_rating) <= RATING_LIMIT && fabs(expert->gradient_gain) <= SUM_LIMIT &&
           is_within(expert->poly_gain, 0, SUM_LIMIT) &&
           is_within(expert->poly_squares, 0, SUM_LIMIT);
}

bool rules_are_sound(const struct rules *rules, const struct experts *experts, uint64_t t)
{
    for (size_t i = 0; i < experts->count; i++)
        if (!expert_is_sound(&experts->list[i], t))
            return false;
    for (size_t k = 0; k < RULE_COUNT; k++)
        if (!is_within(rules->mixer_gains[k], -SUM_LIMIT, SUM_LIMIT))
            return false;
    return envelope_is_sound(&rules->errors, t) &&
           is_within(rules->typical_error, 0, 4 * INPUT_LIMIT) &&
           is_within(rules->gradient_squares, 0, SUM_LIMIT) &&
           is_within(rules->poly_peak, 0, SUM_LIMIT) &&
           is_within(rules->mixer_squares, 0, SUM_LIMIT);
}
