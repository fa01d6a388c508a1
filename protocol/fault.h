/* Why a request is refused: one of the wire's error codes, and a sentence for a person. */
#ifndef PROTOCOL_FAULT_H
#define PROTOCOL_FAULT_H

#include "lib/matlunch.h"

enum fault_code {
    FAULT_NONE,
    FAULT_BAD_JSON,
    FAULT_BAD_REQUEST,
    FAULT_NOT_FOUND,
    FAULT_CONFLICT,
    FAULT_TOO_LARGE,
    FAULT_UNAUTHORIZED,
    FAULT_STORAGE,
    FAULT_OVERLOADED,
    FAULT_NUMERICAL,
    FAULT_OUTLIER,
    FAULT_COUNT,
};

struct fault {
    enum fault_code code;
    uint64_t t;               /* the session's, for a conflict */
    const char *instance;     /* the session's, if the request named another; else NULL */
    size_t row;               /* the one at fault in a block, or MATLUNCH_NONE */
    size_t feature;           /* likewise */
    size_t fitting_rows;      /* for a block that is too large, or 0 */
    const char *feature_name; /* or NULL */
    char message[640];
};

const char *fault_name(enum fault_code code);

/* These fill the fault and return false, so that a check can end in `return refuse(...)`. */
__attribute__((format(printf, 3, 4))) bool refuse(struct fault *fault, enum fault_code code,
                                                  const char *format, ...);
bool refuse_for_memory(struct fault *fault);
bool refuse_beyond_limit(struct fault *fault, const char *what, size_t bytes, size_t limit);
bool refuse_format(struct fault *fault, const char *what, uint32_t format);

/* These add to a refusal that has been made: which row it is about, or how many rows would fit. */
bool refuse_row(struct fault *fault, size_t row);
bool refuse_block(struct fault *fault, size_t fitting_rows);

/* True for MATLUNCH_OK. Otherwise refuses with the matching code and the library's words. */
bool library_agrees(enum matlunch_status status, const struct matlunch_error *error,
                    struct fault *fault);

/* Puts words in front of the message. */
__attribute__((format(printf, 2, 3))) void fault_prefix(struct fault *fault, const char *format,
                                                        ...);

/* Appends a word to the comma-separated list that ends a message. */
void fault_list(struct fault *fault, const char *word);

#endif
