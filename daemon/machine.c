#include "daemon/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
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

/* Copies the rest of the file's first line that begins with `prefix`. */
static bool find_line(const char *path, const char *prefix, char rest[static PATH_MAX])
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[PATH_MAX];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, prefix, strlen(prefix)) == 0;
    fclose(file);
    if (found) {
        line[strcspn(line, "\n")] = '\0';
        snprintf(rest, PATH_MAX, "%s", line + strlen(prefix));
    }
    return found;
}

/* 0 stands for no limit. */
static uint64_t lesser(uint64_t bytes, uint64_t limit)
{
    return limit > 0 && limit < bytes ? limit : bytes;
}

/* libuv 1.44 reads version 1 of cgroups only. In version 2, any ancestor may set the limit. */
static uint64_t apply_cgroup_limits(uint64_t bytes)
{
    char group[PATH_MAX], path[PATH_MAX + 32], text[PATH_MAX];
    if (!find_line("/proc/self/cgroup", "0::", group))
        return bytes;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        if (find_line(path, "", text))
            bytes = lesser(bytes, strtoull(text, NULL, 10));
    }
    return bytes;
}

size_t machine_memory(void)
{
    uint64_t bytes = lesser(uv_get_total_memory(), uv_get_constrained_memory());
    return (size_t)lesser(apply_cgroup_limits(bytes), SIZE_MAX);
}

size_t machine_claim_descriptors(size_t wanted)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return wanted;
    struct rlimit raised = {wanted < limit.rlim_max ? wanted : limit.rlim_max, limit.rlim_max};
    return (size_t)(setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised : limit).rlim_cur;
}
