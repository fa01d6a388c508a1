/* Preloaded into the daemon, this makes the machine look like another, as the environment says. */
#include <cblas.h>
#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static int cores(void)
{
    const char *text = getenv("OTHER_CORES");
    return text ? (int)strtol(text, NULL, 10) : 0;
}

long sysconf(int name)
{
    if (cores() && (name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN))
        return cores();
    return REAL(sysconf)(name);
}

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    int result = REAL(sched_getaffinity)(pid, cpusetsize, cpuset);
    for (int core = 0; core < cores(); core++)
        CPU_SET_S(core, cpusetsize, cpuset);
    return result;
}

int openblas_get_parallel(void)
{
    return getenv("OTHER_SERIAL_BLAS") ? OPENBLAS_SEQUENTIAL : REAL(openblas_get_parallel)();
}

/* The files of cgroups are looked for under $OTHER_ROOT. */
FILE *fopen(const char *filename, const char *modes)
{
    char moved[PATH_MAX];
    const char *root = getenv("OTHER_ROOT");
    snprintf(moved, sizeof moved, "%s%s", root && strstr(filename, "/cgroup") ? root : "",
             filename);
    return REAL(fopen)(moved, modes);
}
