/* Saying why a call failed. */
#ifndef BASE_REFUSAL_H
#define BASE_REFUSAL_H

#include "lib/matlunch.h"

/* Writes the message, unless `error` is NULL, and is worth `status`. Messages are ASCII, and name
 * things as the wire does, since clients are shown them. */
#define REFUSE(error, status, ...) (refusal_write(error, __VA_ARGS__), (status))

__attribute__((format(printf, 2, 3))) void refusal_write(struct matlunch_error *error,
                                                         const char *format, ...);

/* Adds to the message, as far as it has room. */
void refusal_append(struct matlunch_error *error, const char *text);

/* After the message: the row and the feature at fault, or MATLUNCH_NONE. */
static inline void refusal_place(struct matlunch_error *error, size_t row, size_t feature)
{
    if (error) {
        error->row = row;
        error->feature = feature;
    }
}

/* Passes on the status of a step that writes no message, and writes one if it failed. */
static inline enum matlunch_status refusal_explain(struct matlunch_error *error,
                                                   enum matlunch_status status)
{
    if (status == MATLUNCH_NO_MEMORY)
        refusal_write(error, "out of memory; try again later, or with a smaller n");
    else if (status != MATLUNCH_OK)
        refusal_write(error, "the eigenvalue computation failed; try rescaling the data");
    return status;
}

#endif
