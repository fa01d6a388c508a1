/* A model as bytes: what `export` returns and what the store keeps. README.md gives the layout. */
#ifndef PROTOCOL_SNAPSHOT_H
#define PROTOCOL_SNAPSHOT_H

#include "protocol/model.h"

/* An export leaves out the revision and the instance, which belong to one store. */
enum snapshot_use {
    FOR_EXPORT,
    FOR_THE_STORE,
};

/* Returns its size. With `to` NULL it only counts. */
size_t snapshot_encode(const struct model *model, enum snapshot_use use, void *to);

/* The most bytes in a snapshot of a model with this outline. */
size_t snapshot_bound(const struct outline *outline);

/* The largest snapshot, less a blend's keys, given the largest dimension of a matrix session. */
size_t snapshot_limit(size_t max_dimension);

/* Reads the outline alone: quickly, without allocating and without verifying the checksum. */
bool snapshot_peek(const void *bytes, size_t size, struct outline *outline, struct fault *fault);

/* Fills an empty model, or refuses and leaves it empty. */
bool snapshot_decode(const void *bytes, size_t size, struct model *model, struct fault *fault);

#endif
