/* Arrays of any length, reduced to the JSON that a screen can show. Features go by name, or by
 * index if `features` is NULL. Without memory, a result is NULL. */
#ifndef HTTP_REDUCE_H
#define HTTP_REDUCE_H

#include "protocol/names.h"

enum {
    MOST_BLOCKS = 64, /* along a side of a heat map */
    MOST_LEADERS = 24,
};

/* Of the values offered, those of greatest modulus, in order. Start with all but `limit` zeroed. */
struct leaders {
    size_t limit; /* at most MOST_LEADERS */
    size_t count;
    struct leader {
        size_t index;
        double value;
    } list[MOST_LEADERS + 1];
};

/* NaN is passed over, and of equals the first leads. */
void leaders_offer(struct leaders *leaders, size_t index, double value);
struct leaders leaders_of(const double *values, size_t n, size_t limit);

/* [{name, value}] for the entries of greatest modulus. */
json_t *heaviest_to_json(const struct features *features, const double *values, size_t n,
                         size_t limit);

/* {rank, value}, thinned to ranks that are evenly spaced on a logarithmic axis. */
json_t *spectrum_to_json(const double *descending, size_t n);

struct matrix {
    const double *values;
    size_t n;
    bool is_complex;
    bool is_dyad; /* `values` is a vector u, which stands for uu* */
};

/* {first, last, cells}. The indexes are cut into runs, which are named by their ends. A cell is the
 * entry of greatest modulus in its block: that modulus if complex, and null if all are NaN. */
json_t *heat_map_to_json(const struct features *features, struct matrix matrix);

#endif
