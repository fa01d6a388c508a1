/* Sums over the poles or roots of a large secular problem, in about n^(4/3) steps in place of n^2.
 *
 * The line is cut into blocks of equally many poles. Seen from outside, 1 / (x - y) is so smooth
 * across a block that its values at a few Chebyshev points, the block's proxies, give it to
 * round-off. So distant points act on a block through its proxies, and it acts on them likewise. */
#ifndef EIGENBASIS_FAR_FIELD_H
#define EIGENBASIS_FAR_FIELD_H

#include "lib/numerics/eigenbasis/secular_problem.h"

/* Whether this is faster than direct sums for `count` poles. The functions below require it. */
bool far_field_pays(size_t count);

size_t far_field_scratch_bytes(size_t count);

/* ---- Products with the Cauchy matrix ---- */

/* The distance between rows of weights or sums, which hold the points and then the proxies. */
size_t far_field_stride(size_t count);

/* Sets a solved problem's blends. False if a point lies exactly on a proxy. */
bool far_field_prepare(const struct secular *problem, const struct workspace *work);

/* As the `cauchy` kernel, from the poles to the roots or back. The sums must start at zero. */
void far_field_cauchy(const struct secular *problem, const struct workspace *work, bool to_roots,
                      double *weights, double *sums, size_t vectors);

/* ---- The secular function ---- */

/* Tabulates, in the workspace, what the distant poles contribute within each block. */
void far_field_tabulate(const struct secular *problem, const struct workspace *work,
                        const double *weights);

/* As the `secular` kernel over all the poles, from that table. */
void far_field_secular(const struct secular *problem, const struct workspace *work,
                       const double *weights, const struct probes *probes);

#endif
