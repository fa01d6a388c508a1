/* Learning the baseline. Nothing is judged yet, so its rows can wait, and be learned a block at a
 * time: with a whole block to look at, garbage stands out and gaps can be filled. */
#ifndef MONITOR_BASELINE_H
#define MONITOR_BASELINE_H

#include "lib/monitor/watch.h"

struct block {
    size_t capacity; /* rows */
    double *columns; /* n x capacity: the readings that wait */

    double *marks;                 /* capacity: of each row, the values that are garbage */
    double *scratch;               /* 2 capacity */
    struct sensor *sensors_before; /* n */
};

/* A baseline is cut into equal blocks of at most baseline_block_limit rows. */
size_t baseline_block_limit(size_t n);
size_t baseline_block_rows(size_t n, uint64_t baseline);

/* Roughly, the floating-point operations of learning a block: the slowest call of all. */
double baseline_work(size_t n, uint64_t baseline);

/* The rows that wait in the block. */
size_t baseline_waiting(const struct watch *watch, const struct block *block);

/* Takes a row of readings. False if it was the last and no sensor has given enough values, so that
 * the baseline must start again. */
bool baseline_add(struct watch *watch, struct block *block, const double *readings);

#endif
