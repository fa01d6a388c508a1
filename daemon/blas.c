#include "daemon/blas.h"

#include "daemon/runtime/log.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_BUFFERS = 50,
    OTHER_CALLERS = 2, /* the loop, and the thread that draws for the dashboard */
};

/* OpenBLAS has max(50, 2 MAX_THREADS) buffers, and 0.3.21 crashes if more are wanted at once. Each
 * caller takes one, and each thread that it started before main keeps one. */
static size_t most_workers(void)
{
    static const char key[] = "MAX_THREADS=";
    const char *setting = strstr(openblas_get_config(), key);
    size_t buffers = setting ? 2 * strtoul(setting + strlen(key), NULL, 10) : 0;
    size_t own_threads = (size_t)openblas_get_num_threads() - 1;
    return (buffers > LEAST_BUFFERS ? buffers : LEAST_BUFFERS) - own_threads - OTHER_CALLERS;
}

bool blas_prepare(size_t *workers)
{
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL)
        return log_error("this OpenBLAS is the serial build, which gives wrong results when "
                         "threads share it; install the package libopenblas0-pthread, and remove "
                         "libopenblas0-serial if that is still chosen");
    size_t most = most_workers();
    if (*workers > most) {
        log_warning("OpenBLAS has buffers for %zu workers, not %zu%s", most, *workers,
                    openblas_get_num_threads() > 1 ? "; OPENBLAS_NUM_THREADS=1 allows more" : "");
        *workers = most;
    }
    openblas_set_num_threads(1);
    return true;
}
