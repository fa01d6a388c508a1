/* The fixed limits of the wire. README.md states each one. */
#ifndef PROTOCOL_LIMITS_H
#define PROTOCOL_LIMITS_H

enum {
    PROTOCOL_VERSION = 1,
    MAX_LINE = 32 << 20,
    MAX_LINE_WITH_ATTACHMENT = 4 << 10,
    MAX_VALUES = 2000000,
    MAX_CONTAINERS = 65536,
    MAX_NAME = 128,
    MAX_ID = 256,
    MAX_PAGE = 1000,
    MAX_CLASSICAL_DIMENSION = 1000000,
};

#endif
