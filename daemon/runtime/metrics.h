/* What the daemon counts as it works. Only the loop's thread touches it. */
#ifndef RUNTIME_METRICS_H
#define RUNTIME_METRICS_H

#include "protocol/fault.h"

enum {
    HISTOGRAM_EDGES = 22,
    MAX_OPS = 32,
};

struct histogram {
    uint64_t counts[HISTOGRAM_EDGES + 1]; /* not cumulative; the last has no upper edge */
    uint64_t nanoseconds;                 /* in all */
};

struct metrics {
    uint64_t requests[MAX_OPS];
    uint64_t replies[FAULT_COUNT];
    uint64_t evictions;
    size_t calls; /* in clients' pipelines */
    struct histogram trials;
    struct histogram commits;
};

/* The most nanoseconds in a bucket: 1, 2.5 and 5 times each power of ten, from 10 us to 100 s. */
uint64_t histogram_edge(size_t bucket);

void histogram_observe(struct histogram *histogram, uint64_t nanoseconds);

#endif
