/* A model as bytes: what `export` returns and what the store keeps. README.md gives the layout. */
#ifndef PROTOCOL_SNAPSHOT_H
#define PROTOCOL_SNAPSHOT_H

#include "protocol/model.h"

size_t snapshot_size(const struct model *model);
void snapshot_encode(const struct model *model, void *to);

/* The most bytes in a snapshot of a model with this outline. */
size_t snapshot_bound(const struct outline *outline);

/* The largest snapshot of any session, given the largest dimension of a matrix one. */
size_t snapshot_limit(size_t max_dimension);

/* Reads the outline alone: quickly, without allocating and without verifying the checksum. */
bool snapshot_peek(const void *bytes, size_t size, struct outline *outline, struct fault *fault);

/* Fills an empty model, or refuses and leaves it empty. */
bool snapshot_decode(const void *bytes, size_t size, struct model *model, struct fault *fault);

#endif
