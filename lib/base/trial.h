/* The checks on a trial that are the same for every learner. */
#ifndef BASE_TRIAL_H
#define BASE_TRIAL_H

#include "lib/base/learner.h"

enum {
    BLOCK_LIMIT = 1 << 30 /* rows: BLAS counts them in an int */
};

static inline size_t trial_rows(const struct matlunch_trial *trial)
{
    return trial->rows ? trial->rows : 1;
}

static inline size_t trial_width(const struct matlunch_trial *trial)
{
    return trial->is_complex ? 2 : 1;
}

static inline bool trial_is_square(const struct matlunch_config *config,
                                   enum matlunch_trial_kind kind)
{
    return kind >= MATLUNCH_LOSS && config->space != MATLUNCH_CLASSICAL;
}

/* Checks its kind, its label and its entries. Those of a square matrix are left to the family,
 * which passes over them anyway. */
enum matlunch_status trial_check(const struct matlunch *learner, const struct matlunch_trial *trial,
                                 struct matlunch_error *error);

/* Names the first entry that is not finite or is too large, if there is one. */
enum matlunch_status trial_check_entries(const struct matlunch *learner,
                                         const struct matlunch_trial *trial,
                                         struct matlunch_error *error);

#endif
