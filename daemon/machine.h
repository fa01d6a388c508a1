/* What this process may use, for the defaults of its limits. */
#ifndef DAEMON_MACHINE_H
#define DAEMON_MACHINE_H

#include <stddef.h>

size_t machine_cores(void);

/* The RAM, or the cgroup's limit if that is less. */
size_t machine_memory(void);

/* Raises the limit on open files towards `wanted`, and returns as much of that as there is. */
size_t machine_claim_descriptors(size_t wanted);

#endif
