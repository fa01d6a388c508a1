/* Making OpenBLAS safe to call from several threads. */
#ifndef DAEMON_BLAS_H
#define DAEMON_BLAS_H

#include <stdbool.h>
#include <stddef.h>

/* Keeps each call on its caller's thread, and lowers `workers` to what OpenBLAS has buffers for.
 * Logs and returns false if this build of it is not safe at all. */
bool blas_prepare(size_t *workers);

#endif
