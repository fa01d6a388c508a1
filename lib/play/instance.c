#include "lib/play/instance.h"

#include "lib/base/trial.h"
#include "lib/numerics/kernels/kernels.h"

#include <math.h>
#include <string.h>

/* Relative to the largest entry. A matrix computed in single precision must pass. */
#define ASYMMETRY_LIMIT 1e-6

enum {
    TILE = 32 /* rows and columns that are compared with their mirror images while in cache */
};

/* Copies `count` numbers of the trial into the learner's space. */
static void copy_numbers(const struct matlunch_config *config, const struct matlunch_trial *trial,
                         size_t count, double *numbers)
{
    if (trial_width(trial) == number_length(config)) {
        memcpy(numbers, trial->values, count * trial_width(trial) * sizeof *numbers);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        numbers[2 * i] = trial->values[i];
        numbers[2 * i + 1] = 0;
    }
}

/* False for zero. Dividing by the peak first keeps the squares clear of overflow and underflow. */
static bool scale_to_unit(double *x, size_t length)
{
    double peak = values_peak(x, length);
    if (peak == 0)
        return false;
#pragma omp simd
    for (size_t i = 0; i < length; i++)
        x[i] /= peak;
    double norm = sqrt(values_dot(x, x, length));
#pragma omp simd
    for (size_t i = 0; i < length; i++)
        x[i] /= norm;
    return true;
}

static enum matlunch_status take_rows(const struct player *player,
                                      const struct matlunch_trial *trial, struct round *round,
                                      struct matlunch_error *error)
{
    const struct matlunch_config *config = player->config;
    const struct game *game = player->rule->game;
    bool classical = config->space == MATLUNCH_CLASSICAL;
    bool is_dyad = trial->kind == MATLUNCH_X && !(classical && game->labelled);
    size_t length = vector_length(config);
    double *x = round->values;
    copy_numbers(config, trial, round->rows * config->n, x);
    round->instance = (struct term){.kind = classical ? TERM_MATRIX : TERM_DYAD, .values = x};
    for (size_t row = 0; row < round->rows; row++) {
        round->scales[row] = 1;
        if (is_dyad && game->scales_x && !scale_to_unit(x + row * length, length)) {
            refusal_write(error, "x is zero, so it has no direction to learn; skip this trial");
            refusal_place(error, row, MATLUNCH_NONE);
            return MATLUNCH_INVALID;
        }
    }
    if (classical && is_dyad)
        for (size_t i = 0; i < config->n; i++)
            x[i] *= x[i];
    return MATLUNCH_OK;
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
    return worst_asymmetry(trial->values, n, trial_width(trial));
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
    struct player *player = player_of(learner);
    const struct matlunch_config *config = player->config;
    const char *name = matlunch_trial_name(trial->kind);
    size_t n = config->n;
    double peak = values_peak(trial->values, n * n * trial_width(trial));
    if (peak > INPUT_LIMIT)
        return trial_check_entries(learner, trial, error);

    struct asymmetry worst = measure_asymmetry(trial, n, ASYMMETRY_LIMIT * peak);
    if (worst.size > ASYMMETRY_LIMIT * peak)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s is not %s: %s[%zu][%zu] is %.3g away from %s%s[%zu][%zu]; average it "
                      "with its %stranspose",
                      name, trial->is_complex ? "Hermitian" : "symmetric", name, worst.row,
                      worst.column, worst.size, trial->is_complex ? "the conjugate of " : "", name,
                      worst.column, worst.row, trial->is_complex ? "conjugate " : "");

    *instance = (struct term){.kind = TERM_MATRIX, .scale = 1, .values = trial->values};
    if (worst.size == 0 && trial_width(trial) == number_length(config))
        return MATLUNCH_OK;
    if (!reserve_doubles(&player->square, matrix_length(config)))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    copy_numbers(config, trial, n * n, player->square);
    symmetrise(player->square, n, number_length(config));
    instance->values = player->square;
    return MATLUNCH_OK;
}

enum matlunch_status instance_take(struct matlunch *learner, const struct matlunch_trial *trial,
                                   struct round *round, struct matlunch_error *error)
{
    if (trial_is_square(&learner->config, trial->kind))
        return take_square(learner, trial, &round->instance, error);
    if (trial->kind != MATLUNCH_OUTCOME)
        return take_rows(player_of(learner), trial, round, error);
    round->instance = (struct term){.kind = TERM_BASIS, .scale = 1, .index = trial->outcome};
    return MATLUNCH_OK;
}

static enum matlunch_status refuse_range(const struct player *player,
                                         const struct matlunch_trial *trial,
                                         struct matlunch_error *error)
{
    const struct matlunch_config *config = player->config;
    const char *cause = "loss has an eigenvalue outside [0, 1]";
    if (config->space == MATLUNCH_CLASSICAL)
        cause = trial->kind == MATLUNCH_X ? "x has an entry outside [-1, 1]"
                                          : "loss has an entry outside [0, 1]";
    else if (trial->kind == MATLUNCH_X)
        cause = config->center == MATLUNCH_ON ? "x is further than 1 from the mean"
                                              : "x is longer than 1";
    if (player->rule->range == RANGE_REQUIRED)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s, which %s does not allow; rescale it, or use self-tuned hedge, which "
                      "takes any loss",
                      cause, config->learner);
    return REFUSE(error, MATLUNCH_INVALID,
                  "%s, which a fixed learning rate does not allow; rescale it, or leave out eta, "
                  "horizon and budget: self-tuned %s takes any loss",
                  cause, config->learner);
}

enum matlunch_status instance_check_range(struct player *player, const struct matlunch_trial *trial,
                                          struct round *round, struct matlunch_error *error)
{
    const struct matlunch_config *config = player->config;
    bool required = rule_requires_range(player->rule, config);
    bool watched = rule_checks_range(player->rule, config) && !isnan(player->ledger->bound);
    if (!required && !watched)
        return MATLUNCH_OK;

    for (size_t row = 0; row < round->rows && !round->strays; row++) {
        struct term loss = round->instance;
        loss.values += row * vector_length(config);
        loss.scale = round->scales[row];
        enum range_verdict verdict = term_screen_range(config, &loss);
        bool inside = verdict == RANGE_INSIDE;
        if (verdict == RANGE_UNDECIDED) {
            enum matlunch_status status = player->rule->engine->check_range(player, &loss, &inside);
            if (status)
                return refusal_explain(error, status);
        }
        round->strays = !inside;
        if (required && !inside) {
            refuse_range(player, trial, error);
            refusal_place(error, row, MATLUNCH_NONE);
            return MATLUNCH_INVALID;
        }
    }
    return MATLUNCH_OK;
}
