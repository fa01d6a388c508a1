/* The fixed limits of the wire. README.md states each one. */
#ifndef PROTOCOL_LIMITS_H
#define PROTOCOL_LIMITS_H

enum {
    PROTOCOL_VERSION = 1,
    SNAPSHOT_FORMAT = 2, /* and that of a journal's entries */
    CHECKSUM_SIZE = 8,
    MAX_LINE = 32 << 20,
    MAX_LINE_WITH_ATTACHMENT = 4 << 10,
    MAX_VALUES = 2000000,
    MAX_CONTAINERS = 65536,
    MAX_NAME = 128,
    MAX_ID = 256,
    MAX_CURSOR = 128,
    MAX_CHAINS = 4096,
    MAX_ROWS = 1 << 30, /* only so that sizes cannot overflow */
    MAX_PAGE = 1000,
    MAX_CLASSICAL_DIMENSION = 1000000,
};

#endif
