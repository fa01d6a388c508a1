#include "daemon/runtime/budget.h"

#include <malloc.h>

enum {
    LARGE_BUFFER = 1 << 20,
    LEAST_MAPPED_BLOCK = 128 << 10,
    LARGEST_HEAP_BLOCK = 32 << 20, /* the most that glibc allows */
};

/* Each thread's heap keeps up to twice the block at its top. With a large budget that saves
 * faulting in every attachment afresh; with a small one it must be less. */
void budget_init(struct budget *budget, size_t limit)
{
    *budget = (struct budget){.limit = limit};
    size_t block = limit / 128 > LEAST_MAPPED_BLOCK ? limit / 128 : LEAST_MAPPED_BLOCK;
    if (block > LARGEST_HEAP_BLOCK)
        block = LARGEST_HEAP_BLOCK;
    mallopt(M_MMAP_THRESHOLD, (int)block);
    mallopt(M_TRIM_THRESHOLD, 2 * (int)block);
}

/* What is freed in the middle of one heap stays resident, and is of no use to another. */
static void note_release(struct budget *budget, size_t bytes)
{
    budget->released += bytes;
    if (budget->released > budget->limit / 8) {
        malloc_trim(0);
        budget->released = 0;
    }
}

size_t budget_limit(const struct budget *budget, enum budget_use use)
{
    return use == FOR_SESSIONS ? budget->limit - budget->limit / 4 : budget->limit;
}

static bool fits(const struct budget *budget, enum budget_use use, size_t bytes, size_t evicted)
{
    size_t sessions = budget->used[FOR_SESSIONS] - evicted;
    if (use == FOR_SESSIONS && sessions + bytes > budget_limit(budget, FOR_SESSIONS))
        return false;
    return sessions + budget->used[FOR_BUFFERS] + bytes <= budget->limit;
}

bool budget_make_room(struct budget *budget, enum budget_use use, size_t bytes)
{
    if (bytes > budget->limit || !fits(budget, use, bytes, budget->evictable))
        return false;
    while (!fits(budget, use, bytes, 0))
        budget->evict(budget->context);
    return true;
}

void budget_adjust(struct budget *budget, enum budget_use use, size_t *held, size_t bytes)
{
    if (bytes == 0 && (use == FOR_SESSIONS || *held >= LARGE_BUFFER))
        note_release(budget, *held);
    budget->used[use] += bytes - *held;
    *held = bytes;
}

bool budget_is_tight(const struct budget *budget)
{
    return budget->used[FOR_BUFFERS] > budget->limit / 4;
}
