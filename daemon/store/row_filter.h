/* Which sessions a list shows. A zeroed filter admits all. */
#ifndef STORE_ROW_FILTER_H
#define STORE_ROW_FILTER_H

#include "protocol/limits.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_FOLDED_NAME = 11 * MAX_NAME /* the most that Unicode's NFKC lengthens UTF-8 */
};

struct row_filter {
    char state[16]; /* empty for any */
    char part[MAX_FOLDED_NAME];
    size_t part_size; /* 0 for any name */
};

/* Admits the sessions in this state whose names hold this text, in any letter case and however its
 * accents are encoded. Either may be empty. False if the text is too long, or without memory. */
bool row_filter_init(struct row_filter *filter, const char *part, const char *state);

/* A NULL filter admits all. */
bool row_filter_admits(const struct row_filter *filter, const char *name, const char *state);

#endif
