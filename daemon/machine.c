#include "daemon/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <uv.h>

size_t machine_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

/* 0 stands for no limit. */
static uint64_t lesser(uint64_t bytes, uint64_t limit)
{
    return limit > 0 && limit < bytes ? limit : bytes;
}

/* 0 if the file is missing, or says "max". */
static uint64_t read_number(const char *path)
{
    char text[32];
    FILE *file = fopen(path, "re");
    uint64_t number = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    if (file)
        fclose(file);
    return number;
}

/* Any ancestor of a cgroup may set the limit. Cuts `group` down as it climbs. */
static uint64_t apply_limits(uint64_t bytes, const char *mount, char *group, const char *name)
{
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[PATH_MAX + 64];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
        bytes = lesser(bytes, read_number(path));
    }
    return bytes;
}

/* libuv 1.44 looks only at the root of version 1 of cgroups, and so misses a unit's MemoryMax=.
 * Each line here is id:controllers:group, and version 2 lists no controllers. */
size_t machine_memory(void)
{
    uint64_t bytes = lesser(uv_get_total_memory(), SIZE_MAX);
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return (size_t)bytes;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (group && !*controllers)
            bytes = apply_limits(bytes, "/sys/fs/cgroup", group, "memory.max");
        else if (group && strstr(controllers, "memory"))
            bytes = apply_limits(bytes, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    fclose(file);
    return (size_t)bytes;
}

size_t machine_claim_descriptors(size_t wanted)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return wanted;
    struct rlimit raised = {wanted < limit.rlim_max ? wanted : limit.rlim_max, limit.rlim_max};
    return (size_t)(setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised : limit).rlim_cur;
}
