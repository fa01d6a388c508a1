#include "daemon/runtime/memory.h"

#include <malloc.h>

enum {
    LARGE_BUFFER = 1 << 20,
    LEAST_MAPPED_BLOCK = 128 << 10,
    LARGEST_HEAP_BLOCK = 32 << 20, /* the most that glibc allows */
};

/* glibc serves blocks below the mmap threshold from its heaps, and each thread's heap keeps up to
 * the trim threshold unused. Reuse is faster than mapping, so both grow with the limit. */
void memory_init(struct memory_account *account, size_t limit)
{
    *account = (struct memory_account){.limit = limit};
    size_t block = limit / 128 > LEAST_MAPPED_BLOCK ? limit / 128 : LEAST_MAPPED_BLOCK;
    if (block > LARGEST_HEAP_BLOCK)
        block = LARGEST_HEAP_BLOCK;
    mallopt(M_MMAP_THRESHOLD, (int)block);
    mallopt(M_TRIM_THRESHOLD, 2 * (int)block);
}

/* Freed pages in the middle of a thread's heap stay resident until malloc_trim returns them. */
static void note_release(struct memory_account *account, size_t bytes)
{
    account->released += bytes;
    if (account->released > account->limit / 8) {
        malloc_trim(0);
        account->released = 0;
    }
}

size_t memory_limit(const struct memory_account *account, enum memory_use use)
{
    return use == FOR_SESSIONS ? account->limit - account->limit / 4 : account->limit;
}

static bool fits(const struct memory_account *account, enum memory_use use, size_t bytes,
                 size_t evicted)
{
    size_t sessions = account->used[FOR_SESSIONS] - evicted;
    if (use == FOR_SESSIONS && sessions + bytes > memory_limit(account, FOR_SESSIONS))
        return false;
    return sessions + account->used[FOR_BUFFERS] + bytes <= account->limit;
}

bool memory_make_room(struct memory_account *account, enum memory_use use, size_t bytes)
{
    if (bytes > account->limit || !fits(account, use, bytes, account->evictable))
        return false;
    while (!fits(account, use, bytes, 0))
        account->evict(account->context);
    return true;
}

void memory_adjust(struct memory_account *account, enum memory_use use, size_t *held, size_t bytes)
{
    if (bytes == 0 && (use == FOR_SESSIONS || *held >= LARGE_BUFFER))
        note_release(account, *held);
    account->used[use] += bytes - *held;
    *held = bytes;
}

bool memory_is_tight(const struct memory_account *account)
{
    return account->used[FOR_BUFFERS] > account->limit / 4;
}
