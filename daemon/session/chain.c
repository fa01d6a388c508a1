#include "daemon/session/chain.h"

#include "daemon/ops/table.h"
#include "protocol/limits.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

uint64_t chain_of(const struct request *request)
{
    if (request->op == OP_UPDATE && request->session)
        return XXH3_64bits(request->session, strlen(request->session)) | 1;
    return request->op == OP_UPDATE || request->op == OP_UNKNOWN ? EVERY_CHAIN : NO_CHAIN;
}

static size_t find(const struct chains *chains, uint64_t key)
{
    size_t index = 0;
    while (index < chains->count && chains->exceptions[index] != key)
        index++;
    return index;
}

static bool add_exception(struct chains *chains, uint64_t key)
{
    size_t count = chains->count + 1;
    uint64_t *keys = count <= MAX_CHAINS ? realloc(chains->exceptions, count * sizeof key) : NULL;
    if (!keys)
        return false;
    keys[chains->count++] = key;
    chains->exceptions = keys;
    return true;
}

/* A refusal that cannot be recorded by its key breaks every chain. */
void chains_note_reply(struct chains *chains, uint64_t key, bool was_refused)
{
    size_t index = find(chains, key);
    bool is_exception = was_refused != chains->are_broken, is_recorded = key != EVERY_CHAIN;
    if (is_recorded && is_exception && index == chains->count)
        is_recorded = add_exception(chains, key);
    else if (!is_exception && index < chains->count)
        chains->exceptions[index] = chains->exceptions[--chains->count];
    if (was_refused && !is_recorded) {
        chains->are_broken = true;
        chains->count = 0;
    }
}

bool chain_is_broken(const struct chains *chains, uint64_t key)
{
    return chains->are_broken != (find(chains, key) < chains->count);
}

void chains_clear(struct chains *chains)
{
    free(chains->exceptions);
    *chains = (struct chains){0};
}
