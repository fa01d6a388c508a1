#include "lib/base/trial.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lib/numerics/kernels/kernels.h"

const char *matlunch_trial_name(enum matlunch_trial_kind kind)
{
    static const char *const names[] = {
        [MATLUNCH_X] = "x",
        [MATLUNCH_OUTCOME] = "outcome",
        [MATLUNCH_LOSS] = "loss",
        [MATLUNCH_MATRIX] = "matrix",
    };
    return (unsigned)kind <= MATLUNCH_MATRIX ? names[kind] : NULL;
}

static enum matlunch_status refuse_kind(const struct matlunch *learner,
                                        enum matlunch_trial_kind kind, struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    const char *name = matlunch_trial_name(kind);
    if (!name)
        return REFUSE(error, MATLUNCH_INVALID, "a trial is one of x, outcome, loss and matrix");
    if (config->center == MATLUNCH_ON && kind == MATLUNCH_LOSS)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s cannot be centred; give x, or open the session with center false", name);
    refusal_write(error, "%s%s does not take %s; give x",
                  config->space == MATLUNCH_CLASSICAL ? "classical " : "", config->learner, name);
    for (int other = MATLUNCH_OUTCOME; other <= MATLUNCH_MATRIX; other++) {
        if (learner->traits.trials & 1U << other) {
            refusal_append(error, " or ");
            refusal_append(error, matlunch_trial_name(other));
        }
    }
    return MATLUNCH_INVALID;
}

static enum matlunch_status check_label(const struct matlunch *learner, double label,
                                        struct matlunch_error *error)
{
    if (!learner->traits.takes_labels)
        return REFUSE(error, MATLUNCH_INVALID, "%s does not take y; leave it out",
                      learner->config.learner);
    if (!isfinite(label))
        return REFUSE(error, MATLUNCH_INVALID, "y must be a finite number");
    if (fabs(label) > INPUT_LIMIT)
        return REFUSE(error, MATLUNCH_NUMERICAL, "y is %g, past the limit of 1e100; rescale it",
                      label);
    return MATLUNCH_OK;
}

enum matlunch_status trial_check_entries(const struct matlunch *learner,
                                         const struct matlunch_trial *trial,
                                         struct matlunch_error *error)
{
    size_t n = learner->config.n;
    bool is_square = trial_is_square(&learner->config, trial->kind);
    double limit = learner->traits.rescales_x ? DBL_MAX : INPUT_LIMIT;
    size_t count = (is_square ? n : trial_rows(trial)) * n * trial_width(trial);
    if (kernels_available(0)->peak(count, trial->values) <= limit)
        return MATLUNCH_OK;
    for (size_t i = 0; i < count; i++) {
        double value = trial->values[i];
        if (fabs(value) <= limit || (learner->traits.takes_absences && isnan(value)))
            continue;
        size_t entry = i / trial_width(trial);
        const char *name = matlunch_trial_name(trial->kind);
        char place[64];
        if (is_square || trial->rows)
            snprintf(place, sizeof place, "%s[%zu][%zu]", name, entry / n, entry % n);
        else
            snprintf(place, sizeof place, "%s[%zu]", name, entry);
        if (isfinite(value))
            refusal_write(error, "%s is %g, past the limit of 1e100; rescale the data", place,
                          value);
        else
            refusal_write(error, "%s is %s; every entry must be a finite number", place,
                          isnan(value) ? "null or NaN" : "infinite");
        refusal_place(error, entry / n, MATLUNCH_NONE);
        return isfinite(value) ? MATLUNCH_NUMERICAL : MATLUNCH_INVALID;
    }
    return MATLUNCH_OK;
}

static enum matlunch_status check_values(const struct matlunch *learner,
                                         const struct matlunch_trial *trial, const char *name,
                                         struct matlunch_error *error)
{
    const struct matlunch_config *config = &learner->config;
    if (trial->kind == MATLUNCH_OUTCOME)
        return trial->outcome < config->n
                   ? MATLUNCH_OK
                   : REFUSE(error, MATLUNCH_INVALID, "outcome is %zu; it must be from 0 to %zu",
                            trial->outcome, config->n - 1);
    if (!trial->values)
        return REFUSE(error, MATLUNCH_INVALID, "%s has no values", name);
    if (trial->is_complex && config->space != MATLUNCH_COMPLEX)
        return REFUSE(error, MATLUNCH_INVALID,
                      "%s is complex; give real numbers, or open the session with space complex",
                      name);
    return trial_is_square(config, trial->kind) ? MATLUNCH_OK
                                                : trial_check_entries(learner, trial, error);
}

enum matlunch_status trial_check(const struct matlunch *learner, const struct matlunch_trial *trial,
                                 struct matlunch_error *error)
{
    const char *name = matlunch_trial_name(trial->kind);
    if (!name || !(learner->traits.trials & 1U << trial->kind))
        return refuse_kind(learner, trial->kind, error);
    if (trial->rows && (!learner->traits.takes_blocks || trial->kind != MATLUNCH_X))
        return REFUSE(error, MATLUNCH_INVALID,
                      "a block is rows of x for laplace, kt, last-step-minimax, hedge, ftl or pca, "
                      "real or complex; send these trials singly");
    if (trial->rows > BLOCK_LIMIT)
        return REFUSE(error, MATLUNCH_TOO_LARGE, "a block has at most %d rows", BLOCK_LIMIT);
    if (learner->ledger.t + trial_rows(trial) > TRIAL_LIMIT)
        return REFUSE(error, MATLUNCH_TOO_LARGE,
                      "the limit is %" PRIu64 " trials; open a new session", TRIAL_LIMIT);
    enum matlunch_status status =
        trial->has_label ? check_label(learner, trial->label, error) : MATLUNCH_OK;
    return status ? status : check_values(learner, trial, name, error);
}
