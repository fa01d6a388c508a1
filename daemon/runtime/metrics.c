#include "daemon/runtime/metrics.h"

#define DECADE(edge) (edge), (edge) / 2 * 5, 5 * (edge)

static const uint64_t EDGES[HISTOGRAM_EDGES] = {
    DECADE(10000),     DECADE(100000),       DECADE(1000000),       DECADE(10000000),
    DECADE(100000000), DECADE(1000000000LL), DECADE(10000000000LL), 100000000000LL,
};

uint64_t histogram_edge(size_t bucket)
{
    return EDGES[bucket];
}

/* A linear search, since it ends soonest for the quick requests, where its time matters. */
void histogram_observe(struct histogram *histogram, uint64_t nanoseconds)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_EDGES && nanoseconds > EDGES[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->nanoseconds += nanoseconds;
}
