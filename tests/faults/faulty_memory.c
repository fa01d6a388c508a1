/* Preloaded into the daemon, this makes allocations fail. It shares its two counters with
 * tests/support/memory.py through the file $FAULTY_MEMORY. */
#include "tests/faults/shared_file.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static struct {
    atomic_llong to_grant;
    atomic_llong to_refuse; /* once those are used up */
} * counters;

__attribute__((constructor)) static void map_counters(void)
{
    counters = map_shared_file("FAULTY_MEMORY", sizeof *counters);
}

static bool is_refused(void)
{
    if (!counters || counters->to_grant-- > 0 || counters->to_refuse-- <= 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return is_refused() ? NULL : glibc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return is_refused() ? NULL : glibc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return is_refused() ? NULL : glibc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return is_refused() ? NULL : glibc_memalign(alignment, size);
}
