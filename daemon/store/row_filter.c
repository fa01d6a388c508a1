#include "daemon/store/row_filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicase.h>

static bool fold(const char *text, char folded[static MAX_FOLDED_NAME], size_t *size)
{
    *size = MAX_FOLDED_NAME;
    uint8_t *result = u8_casefold((const uint8_t *)text, strlen(text), NULL, UNINORM_NFKC,
                                  (uint8_t *)folded, size);
    if (result == (uint8_t *)folded)
        return true;
    free(result);
    return false;
}

bool row_filter_init(struct row_filter *filter, const char *part, const char *state)
{
    snprintf(filter->state, sizeof filter->state, "%s", state);
    return fold(part, filter->part, &filter->part_size);
}

bool row_filter_admits(const struct row_filter *filter, const char *name, const char *state)
{
    if (!filter)
        return true;
    if (*filter->state && strcmp(filter->state, state) != 0)
        return false;
    char folded[MAX_FOLDED_NAME];
    size_t size;
    return filter->part_size == 0 ||
           (fold(name, folded, &size) && memmem(folded, size, filter->part, filter->part_size));
}
