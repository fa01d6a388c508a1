/* What an `open` or an `import` asks for, set against the daemon's limits or an existing session.
 */
#ifndef SESSION_SETTINGS_H
#define SESSION_SETTINGS_H

#include "protocol/request.h"

/* The session that the request would create. Quick, and allocates nothing. */
bool settings_outline(const struct request *request, size_t max_dimension, struct outline *outline,
                      struct fault *fault);

/* Whether every setting that an `open` gives is the session's own. */
bool settings_agree(const struct request *request, const struct model *model, struct fault *fault);

#endif
