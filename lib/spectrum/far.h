/* Sums over the poles or roots of a large secular problem, in about n^(4/3) steps in place of n^2.
 *
 * The line is cut into blocks of equally many poles. Seen from outside, 1 / (x - y) is so smooth
 * across a block that its values at a few Chebyshev points, the block's proxies, give it to
 * round-off. So distant points act on a block through its proxies, and it acts on them likewise. */
#ifndef SPECTRUM_FAR_H
#define SPECTRUM_FAR_H

#include "lib/spectrum/secular.h"

/* Whether a problem of this size gains. The functions below take no other. */
bool far_pays(size_t count);

size_t far_scratch_bytes(size_t count);

/* ---- Products with the Cauchy matrix ---- */

/* The distance between rows of weights or sums, which have room for the proxies after the points.
 */
size_t far_stride(size_t count);

/* Sets a solved problem's blends. False in the freak case of a point that lies on a proxy. */
bool far_prepare(const struct secular *problem, const struct bench *bench);

/* As the `cauchy` kernel, from the poles to the roots or back. The sums must start at zero. */
void far_cauchy(const struct secular *problem, const struct bench *bench, bool to_roots,
                double *weights, double *sums, size_t vectors);

/* ---- The secular function ---- */

/* Tabulates, in the bench, what the distant poles contribute within each block. */
void far_tabulate(const struct secular *problem, const struct bench *bench, const double *weights);

/* As the `secular` kernel over all the poles, from that table. */
void far_secular(const struct secular *problem, const struct bench *bench, const double *weights,
                 const struct probes *probes);

#endif
