#include "daemon/runtime/budget.h"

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
    budget->used[use] += bytes - *held;
    *held = bytes;
}

bool budget_is_tight(const struct budget *budget)
{
    return budget->used[FOR_BUFFERS] > budget->limit / 4;
}
