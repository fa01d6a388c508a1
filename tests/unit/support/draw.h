/* Seeded random inputs. Start from `struct draw draw = {seed};`. */
#ifndef SUPPORT_DRAW_H
#define SUPPORT_DRAW_H

#include "lib/matlunch.h"

struct draw {
    uint64_t state;
};

double draw_uniform(struct draw *draw); /* in (0, 1) */
size_t draw_below(struct draw *draw, size_t limit);
double draw_normal(struct draw *draw);
void draw_normals(struct draw *draw, size_t count, double *values);

/* A unit vector. A complex one of n numbers has 2n doubles. */
void draw_unit(struct draw *draw, size_t count, double *vector);

/* An n x n orthogonal or unitary matrix. */
void draw_rotation(struct draw *draw, enum matlunch_space space, size_t n, double *matrix);

/* An exactly symmetric or Hermitian matrix with eigenvalues uniform in [low, high]. In the
 * classical space, its n diagonal entries. */
void draw_hermitian(struct draw *draw, enum matlunch_space space, size_t n, double low, double high,
                    double *matrix);

/* All but the first two make a rank-one update of the spectrum deflate, or nearly. */
enum stream {
    STREAM_ISOTROPIC,
    STREAM_DECAYING,        /* coordinate i has spread 1 / (i + 1) */
    STREAM_REPEATED,        /* one vector */
    STREAM_BASIS,           /* standard basis vectors */
    STREAM_ROUND_ROBIN,     /* an orthonormal basis, in turn */
    STREAM_LOW_RANK,        /* within three dimensions */
    STREAM_NEARLY_REPEATED, /* one vector, with noise of 1e-7 */
    STREAM_GRADED,          /* spreads from 1 down to 1e-10 */
    STREAM_COUNT,
};

/* `count` unit vectors of n real or complex numbers. Release them with free. */
double *draw_stream(struct draw *draw, enum stream stream, enum matlunch_space space, size_t n,
                    size_t count);

#endif
