/* The table of settings, from which their checks and their saving follow. */
#ifndef API_SETTINGS_H
#define API_SETTINGS_H

#include "lib/base/learner.h"

/* Refuses a setting that the learner does not take, or that is out of its range. */
enum matlunch_status settings_check(const struct learner_type *type,
                                    const struct matlunch_config *config,
                                    struct matlunch_error *error);

/* One section for each setting that is given, under its name. Loading fills a zeroed `config`,
 * whose `scale` then points into the stored bytes. */
void settings_save(const struct matlunch_config *config, struct writer *writer);
enum matlunch_status settings_load(struct sections *saved, struct matlunch_config *config,
                                   struct matlunch_error *error);

/* The bytes of a scale that the configuration may have, although matlunch_peek left it out. */
static inline size_t settings_scale_bound(const struct matlunch_config *config)
{
    return config->center == MATLUNCH_ON ? config->n * sizeof(double) : 0;
}

#endif
