/* From a line to a request. */
#ifndef PROTOCOL_PARSE_H
#define PROTOCOL_PARSE_H

#include "protocol/framer.h"
#include "protocol/request.h"

/* Fills a zeroed request, to be cleared whatever the result. A refused one still has its id, and
 * the size of an attachment that must be skipped. `max_attachment` does not apply to a snapshot,
 * which the caller must limit. `ops` gives op 1, 2, ..., and then NULL. */
bool request_parse(struct request *request, const struct line *line, size_t max_attachment,
                   const struct op_syntax *(*ops)(unsigned op), struct fault *fault);

#endif
