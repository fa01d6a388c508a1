/* What the dashboard shows of a centred session. */
#ifndef HTTP_CORRELATION_H
#define HTTP_CORRELATION_H

#include "protocol/model.h"

#define CORRELATION_FIELDS                                                                         \
    (WANT(MATLUNCH_COVARIANCE) | WANT(MATLUNCH_COMPONENTS) | WANT(MATLUNCH_VARIANCES))

/* `report` has those fields, and its covariance is overwritten. NULL without memory.
 *
 *   heat_map    of the correlations, which are null for a feature that has never varied
 *   constants   the count of such features
 *   pairs       [{names, r}]: the strongest, in order
 *   components  [{share, heaviest}]: for the first few, the share of the variance and the loadings
 *   share       that of all k */
json_t *correlation_to_json(const struct model *model, const struct matlunch_report *report);

#endif
