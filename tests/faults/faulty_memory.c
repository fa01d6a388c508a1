/* Preloaded into the daemon, this makes allocations fail. It shares its two counters with
 * tests/support/memory.py through the file $FAULTY_MEMORY. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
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
    const char *path = getenv("FAULTY_MEMORY");
    int file = path ? open(path, O_RDWR) : -1;
    counters = mmap(NULL, sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (counters == MAP_FAILED)
        abort();
    close(file);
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
