/* Snapshots and journal entries of format 1, which release 0.1 wrote, presented as the sections of
 * today's format. The library converts the state and the records inside them. */
#ifndef PROTOCOL_FORMAT1_H
#define PROTOCOL_FORMAT1_H

#include "lib/base/sections.h"

/* Takes a whole snapshot less its checksum. False if its sizes do not add up. */
bool format1_read_snapshot(const char *bytes, size_t size, struct sections *sections);

/* If these bytes begin with an entry of format 1, returns its size up to its checksum, else 0. */
size_t format1_read_entry(const char *bytes, size_t size, struct sections *sections);

#endif
