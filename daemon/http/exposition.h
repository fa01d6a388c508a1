/* The daemon's state in Prometheus's text format. docs/monitoring.md describes each metric. */
#ifndef HTTP_EXPOSITION_H
#define HTTP_EXPOSITION_H

#include "daemon/net/connection.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Text for the caller to free, or NULL without memory. `started` is in seconds since 1970. */
char *exposition_write(const struct connections *connections, double started, size_t *size);

#endif
