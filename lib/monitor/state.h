/* All that a monitor holds, in one allocation that never grows, and its saved form. */
#ifndef MONITOR_STATE_H
#define MONITOR_STATE_H

#include "lib/base/learner.h"
#include "lib/monitor/baseline.h"
#include "lib/monitor/episodes.h"
#include "lib/monitor/peaks.h"

struct monitor {
    struct watch watch;
    struct block block;
    double *readings; /* n: of the row in hand */

    /* A new baseline keeps these. */
    struct episodes *episodes;
    struct peaks *peaks;
    struct matlunch_surprise *latest; /* of the last trial */
};

/* These are the family's functions: see base/learner.h. */
size_t monitor_memory_bound(const struct learner_type *type, const struct matlunch_config *config);
size_t monitor_state_bound(const struct learner_type *type, const struct matlunch_config *config);
enum matlunch_status monitor_open(struct matlunch *learner, struct sections *saved,
                                  struct matlunch_error *error);
void monitor_close(struct matlunch *learner);
void monitor_save(const struct matlunch *learner, struct writer *writer);

/* Forgets all that the watch has learned. */
void monitor_forget(struct matlunch *learner);

#endif
