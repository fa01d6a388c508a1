/* Memory that depends on a learner's past, and not on its configuration alone. */
#include "lib/blend/blend.h"

size_t matlunch_memory_of(const struct matlunch *learner)
{
    const struct family *family = learner->type->family;
    return matlunch_memory_bound(&learner->config) +
           (family->extra_memory ? family->extra_memory(learner) : 0);
}

size_t matlunch_forecast_memory(const struct matlunch_config *config)
{
    return blend_key_memory(config->n);
}
