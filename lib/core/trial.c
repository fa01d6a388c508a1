#include "lib/core/trial.h"

#include "lib/kernels/kernels.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Relative to the largest entry. A matrix computed in single precision must pass. */
#define ASYMMETRY_LIMIT 1e-6

enum {
    TILE = 32 /* rows and columns that are compared with their mirror images while in cache */
};

static const char *const member_names[] = {
    [MATLUNCH_X] = "x",
    [MATLUNCH_OUTCOME] = "outcome",
    [MATLUNCH_LOSS] = "loss",
    [MATLUNCH_MATRIX] = "matrix",
};

const char *matlunch_trial_name(enum matlunch_trial_kind kind)
{
    return (unsigned)kind <= MATLUNCH_MATRIX ? member_names[kind] : NULL;
}

static size_t width_of(const struct matlunch_trial *trial)
{
    return trial->is_complex ? 2 : 1;
}

static unsigned kinds_taken(const struct rule *rule, const struct matlunch_config *config)
{
    return rule->game->trials & ~(config->space == MATLUNCH_CLASSICAL ? 1U << MATLUNCH_MATRIX : 0);
}

bool matlunch_takes(const struct matlunch_config *config, enum matlunch_trial_kind kind)
{
    return (unsigned)kind <= MATLUNCH_MATRIX &&
           kinds_taken(rule_named(config->learner), config) & 1U << kind &&
           (kind == MATLUNCH_X || config->center != MATLUNCH_ON);
}

bool matlunch_takes_labels(const struct matlunch_config *config)
{
    return rule_named(config->learner)->game->labelled;
}

static enum matlunch_status check_kind(const struct matlunch *learner,
                                       const struct matlunch_trial *trial,
                                       struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    bool classical = config->space == MATLUNCH_CLASSICAL;
    unsigned taken = kinds_taken(learner->rule, config);
    if ((unsigned)trial->kind > MATLUNCH_MATRIX)
        return REFUSE(error, MATLUNCH_INVALID, "a trial is one of x, outcome, loss and matrix");
    const char *name = member_names[trial->kind];
    if (!(taken & 1U << trial->kind)) {
        refusal_write(error, "%s%s does not take %s; give x", classical ? "classical " : "",
                      config->learner, name);
        for (int kind = MATLUNCH_OUTCOME; kind <= MATLUNCH_MATRIX; kind++) {
            if (taken & 1U << kind) {
                refusal_append(error, " or ");
                refusal_append(error, member_names[kind]);
            }
        }
        return MATLUNCH_INVALID;
    }
    if (config->center == MATLUNCH_ON && trial->kind != MATLUNCH_X)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s cannot be centred; give x, or open the session with center false", name);
    if (trial->kind == MATLUNCH_OUTCOME)
        return MATLUNCH_OK;
    if (!trial->values)
        return REFUSE(error, MATLUNCH_INVALID, "%s has no values", name);
    if (trial->is_complex && config->space != MATLUNCH_COMPLEX)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s is complex; give real numbers, or open the session with space complex",
                      name);
    return MATLUNCH_OK;
}

static enum matlunch_status check_label(const struct matlunch *learner,
                                        const struct matlunch_trial *trial,
                                        struct matlunch_error *error)
{
    if (!trial->has_label)
        return MATLUNCH_OK;
    if (!learner->rule->game->labelled)
        return REFUSE(error, MATLUNCH_INVALID, "%s does not take y; leave it out",
                      learner->config.learner);
    if (!isfinite(trial->label))
        return REFUSE(error, MATLUNCH_INVALID, "y must be a finite number");
    if (fabs(trial->label) > INPUT_LIMIT)
        return REFUSE(error, MATLUNCH_NUMERICAL, "y is %g, past the limit of 1e100; rescale it",
                      trial->label);
    return MATLUNCH_OK;
}

static enum matlunch_status check_time(const struct matlunch *learner, struct matlunch_error *error)
{
    if (learner->rule->ends_at_horizon && learner->ledger.t >= learner->config.horizon)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s has played its horizon of %" PRIu64
                      " trials; open a session with a longer horizon",
                      learner->config.learner, learner->config.horizon);
    if (learner->ledger.t >= TRIAL_LIMIT)
        return REFUSE(error, MATLUNCH_TOO_LARGE,
                      "the limit is %" PRIu64 " trials; open a new session", TRIAL_LIMIT);
    return MATLUNCH_OK;
}

/* Names the first entry that is not finite or is past `limit`. `columns` is 0 for a vector. */
static enum matlunch_status find_bad_entry(const struct matlunch_trial *trial, size_t count,
                                           size_t columns, double limit, bool nan_is_absent,
                                           struct matlunch_error *error)
{
    for (size_t i = 0; i < count; i++) {
        double value = trial->values[i];
        if ((isfinite(value) && fabs(value) <= limit) || (nan_is_absent && isnan(value)))
            continue;
        size_t entry = i / width_of(trial);
        const char *name = member_names[trial->kind];
        char place[64];
        if (columns)
            snprintf(place, sizeof place, "%s[%zu][%zu]", name, entry / columns, entry % columns);
        else
            snprintf(place, sizeof place, "%s[%zu]", name, entry);
        if (isfinite(value))
            return REFUSE(error, MATLUNCH_NUMERICAL,
                          "%s is %g, past the limit of 1e100; rescale the data", place, value);
        return REFUSE(error, MATLUNCH_INVALID, "%s is %s; every entry must be a finite number",
                      place, isnan(value) ? "null or NaN" : "infinite");
    }
    return MATLUNCH_OK;
}

/* Copies `count` numbers of the trial into the learner's space. */
static void copy_numbers(const struct matlunch_config *config, const struct matlunch_trial *trial,
                         size_t count, double *numbers)
{
    if (width_of(trial) == number_length(config)) {
        memcpy(numbers, trial->values, count * width_of(trial) * sizeof *numbers);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        numbers[2 * i] = trial->values[i];
        numbers[2 * i + 1] = 0;
    }
}

/* Dividing by the peak first keeps the squares clear of overflow and underflow. */
static enum matlunch_status scale_to_unit(double *x, size_t length, struct matlunch_error *error)
{
    double peak = values_peak(x, length);
    if (peak == 0)
        return REFUSE(error, MATLUNCH_INVALID,
                      "x is zero, so it has no direction to learn; skip this trial");
    for (size_t i = 0; i < length; i++)
        x[i] /= peak;
    double norm = sqrt(values_dot(x, x, length));
    for (size_t i = 0; i < length; i++)
        x[i] /= norm;
    return MATLUNCH_OK;
}

static void centre(const struct matlunch *learner, struct term *instance)
{
    for (size_t i = 0; i < learner->config.n; i++)
        learner->vector[i] -= learner->side[i];
    double mass = learner->keep * learner->ledger.mass;
    instance->scale = mass / (mass + 1);
}

static enum matlunch_status take_vector(struct matlunch *learner,
                                        const struct matlunch_trial *trial, struct term *instance,
                                        struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    const struct game *game = learner->rule->game;
    bool classical = config->space == MATLUNCH_CLASSICAL;
    bool is_dyad = trial->kind == MATLUNCH_X && !(classical && game->labelled);
    bool scales = is_dyad && game->scales_x;
    double *x = learner->vector;

    enum matlunch_status status =
        find_bad_entry(trial, config->n * width_of(trial), 0, scales ? INFINITY : INPUT_LIMIT,
                       classical && game->tallies, error);
    if (status)
        return status;
    copy_numbers(config, trial, config->n, x);
    *instance = (struct term){.kind = classical ? TERM_MATRIX : TERM_DYAD, .scale = 1, .values = x};
    if (scales)
        status = scale_to_unit(x, vector_length(config), error);
    if (config->center == MATLUNCH_ON)
        centre(learner, instance);
    if (classical && is_dyad)
        for (size_t i = 0; i < config->n; i++)
            x[i] *= x[i];
    return status;
}

struct asymmetry {
    double size;
    size_t row;
    size_t column;
};

/* The entry that is furthest from the conjugate of its mirror image. */
static struct asymmetry worst_asymmetry(const double *matrix, size_t n, size_t width)
{
    struct asymmetry worst = {0};
    for (size_t left = 0; left < n; left += TILE) {
        for (size_t i = left; i < n; i++) {
            size_t right = left + TILE <= i ? left + TILE : i + 1;
            for (size_t j = left; j < right; j++) {
                const double *entry = matrix + (i * n + j) * width;
                const double *mirror = matrix + (j * n + i) * width;
                double size = fabs(entry[0] - mirror[0]);
                if (width == 2)
                    size += fabs(entry[1] + mirror[1]);
                if (size > worst.size)
                    worst = (struct asymmetry){size, i, j};
            }
        }
    }
    return worst;
}

/* The place is found only if it will be needed for a message. */
static struct asymmetry measure_asymmetry(const struct matlunch_trial *trial, size_t n,
                                          double limit)
{
    if (!trial->is_complex && n >= MOST_LANES) {
        double size = kernels_available(0)->asymmetry(n, trial->values);
        if (size <= limit)
            return (struct asymmetry){.size = size};
    }
    return worst_asymmetry(trial->values, n, width_of(trial));
}

static void symmetrise(double *matrix, size_t n, size_t width)
{
    for (size_t left = 0; left < n; left += TILE) {
        for (size_t i = left; i < n; i++) {
            size_t right = left + TILE <= i ? left + TILE : i + 1;
            for (size_t j = left; j < right; j++) {
                double *entry = matrix + (i * n + j) * width;
                double *mirror = matrix + (j * n + i) * width;
                entry[0] = mirror[0] = (entry[0] + mirror[0]) / 2;
                if (width == 2) {
                    double imaginary = (entry[1] - mirror[1]) / 2;
                    mirror[1] = -imaginary;
                    entry[1] = imaginary;
                }
            }
        }
    }
}

static enum matlunch_status take_square(struct matlunch *learner,
                                        const struct matlunch_trial *trial, struct term *instance,
                                        struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    const char *name = member_names[trial->kind];
    size_t n = config->n;
    size_t count = n * n * width_of(trial);
    double peak = values_peak(trial->values, count);
    if (peak > INPUT_LIMIT)
        return find_bad_entry(trial, count, n, INPUT_LIMIT, false, error);

    struct asymmetry worst = measure_asymmetry(trial, n, ASYMMETRY_LIMIT * peak);
    if (worst.size > ASYMMETRY_LIMIT * peak)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s is not %s: %s[%zu][%zu] is %.3g away from %s%s[%zu][%zu]; average it "
                      "with its %stranspose",
                      name, trial->is_complex ? "Hermitian" : "symmetric", name, worst.row,
                      worst.column, worst.size, trial->is_complex ? "the conjugate of " : "", name,
                      worst.column, worst.row, trial->is_complex ? "conjugate " : "");

    *instance = (struct term){.kind = TERM_MATRIX, .scale = 1, .values = trial->values};
    if (worst.size == 0 && width_of(trial) == number_length(config))
        return MATLUNCH_OK;
    if (!learner_reserve(&learner->square, matrix_length(config)))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    copy_numbers(config, trial, n * n, learner->square);
    symmetrise(learner->square, n, number_length(config));
    instance->values = learner->square;
    return MATLUNCH_OK;
}

static enum matlunch_status take_instance(struct matlunch *learner,
                                          const struct matlunch_trial *trial, struct term *instance,
                                          struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    if (trial->kind == MATLUNCH_OUTCOME) {
        if (trial->outcome >= config->n)
            return REFUSE(error, MATLUNCH_INVALID, "outcome is %zu; it must be from 0 to %zu",
                          trial->outcome, config->n - 1);
        *instance = (struct term){.kind = TERM_BASIS, .scale = 1, .index = trial->outcome};
        return MATLUNCH_OK;
    }
    if (trial->kind == MATLUNCH_X || config->space == MATLUNCH_CLASSICAL)
        return take_vector(learner, trial, instance, error);
    return take_square(learner, trial, instance, error);
}

static enum matlunch_status refuse_range(const struct matlunch *learner,
                                         const struct matlunch_trial *trial,
                                         struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    const char *cause = "loss has an eigenvalue outside [0, 1]";
    if (config->space == MATLUNCH_CLASSICAL)
        cause = trial->kind == MATLUNCH_X ? "x has an entry outside [-1, 1]"
                                          : "loss has an entry outside [0, 1]";
    else if (trial->kind == MATLUNCH_X)
        cause = config->center == MATLUNCH_ON ? "x is further than 1 from the mean"
                                              : "x is longer than 1";
    if (learner->rule->range == RANGE_REQUIRED)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s, which %s does not allow; rescale it, or use self-tuned hedge, which "
                      "takes any loss",
                      cause, config->learner);
    return REFUSE(error, MATLUNCH_INVALID,
                  "%s, which a fixed learning rate does not allow; rescale it, or leave out eta, "
                  "horizon and budget: self-tuned %s takes any loss",
                  cause, config->learner);
}

static enum matlunch_status check_range(struct matlunch *learner,
                                        const struct matlunch_trial *trial, struct round *round,
                                        struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    bool required = config_requires_range(config);
    bool watched = config_checks_range(config) && !isnan(learner->ledger.bound);
    if (!required && !watched)
        return MATLUNCH_OK;

    enum range_verdict verdict = term_screen_range(config, &round->instance);
    bool inside = verdict == RANGE_INSIDE;
    if (verdict == RANGE_UNDECIDED) {
        enum matlunch_status status =
            learner->rule->engine->check_range(learner, &round->instance, &inside);
        if (status)
            return refusal_explain(error, status);
    }
    round->strays = !inside;
    return required && !inside ? refuse_range(learner, trial, error) : MATLUNCH_OK;
}

enum matlunch_status trial_take(struct matlunch *learner, const struct matlunch_trial *trial,
                                struct round *round, struct matlunch_error *error)
{
    round->has_label = trial->has_label;
    round->label = trial->has_label ? trial->label : 0;
    enum matlunch_status status = check_kind(learner, trial, error);
    if (!status)
        status = check_label(learner, trial, error);
    if (!status)
        status = check_time(learner, error);
    if (!status)
        status = take_instance(learner, trial, &round->instance, error);
    return status ? status : check_range(learner, trial, round, error);
}
