/* A blend's state, and the steps that change it. Calls and replayed records take the same steps. */
#ifndef BLEND_ROUND_H
#define BLEND_ROUND_H

#include "lib/base/learner.h"
#include "lib/blend/guard.h"
#include "lib/blend/keys.h"
#include "lib/blend/regret.h"
#include "lib/blend/rules.h"

struct blend {
    struct experts experts;
    struct guard guard;
    struct rules rules;
    struct regret regret;
    struct running mean_loss; /* of the plain mean of every forecast given */
    struct keys keys;
};

/* What was forecast, and all that learning its outcome needs besides x. Stored as it is. */
struct issue {
    uint64_t t; /* trials learned by then */
    uint64_t lineup;
    uint64_t was_overruled; /* 0 or 1 */
    struct range range;     /* of the experts that are charged */
    double guard_radius;    /* of those that the rules use, which leaves out believed spikes */
    struct forecasts of_rules;
    double forecast;
};

static inline struct range guarded_range(const struct issue *issue)
{
    return (struct range){issue->range.center, issue->guard_radius};
}

/* What a waiting key holds. */
struct ticket {
    struct issue issue;
    double x[]; /* a row of the issue's lineup */
};

static inline size_t ticket_size(size_t n)
{
    return sizeof(struct ticket) + n * sizeof(double);
}

/* Forecasts from a row of the present lineup, and leaves the trial in the columns. It refuses only
 * a row with nobody present. */
enum matlunch_status round_issue(const struct matlunch *learner, const double *x,
                                 struct issue *issue, struct matlunch_error *error);

/* Puts an issued trial back in the columns, and returns the number of experts admitted. */
size_t round_recall(const struct blend *blend, const struct issue *issue, const void *x);

/* Charges the trial in the columns, learns it, and advances the ledger. */
void round_learn(struct matlunch *learner, const struct issue *issue, double y);

/* Keeps an issued trial under a new key. It fails only for want of memory. */
enum matlunch_status round_wait(struct blend *blend, const char *text, const struct issue *issue,
                                const void *x, size_t n, struct matlunch_error *error);

/* Learns the outcome of a waiting key, whose trial is in the columns. A NaN drops the key. */
void round_resolve(struct matlunch *learner, struct key *key, double y);

/* Leaves in columns.weights the weights for a trial with all of the present lineup admitted. */
void round_weigh(const struct blend *blend);

/* Reports the forecast, loss and ignored experts of the trial in the columns. `y` may be NaN. */
void round_report_trial(const struct matlunch *learner, const struct issue *issue, double y,
                        struct matlunch_report *report);

/* Reports the weights, if they are wanted. That overwrites the columns. */
void round_report_weights(const struct blend *blend, struct matlunch_report *report);

#endif
