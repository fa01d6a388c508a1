/* What the fuzzers share: a small session that checks its promises at every request. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "daemon/ops/table.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : report_broken(#condition, __FILE__, __LINE__))
_Noreturn void report_broken(const char *condition, const char *file, int line);

/* Larger sessions would find nothing new, and find it slowly. */
bool outline_is_small(const struct outline *outline);

/* Puts right the checksum that ends these bytes, as anyone who sends a snapshot could. */
void mend_checksum(char *bytes, size_t size);

/* Serves lines and attachments as a connection would, all on the one model. */
void serve_stream(struct model *model, const void *bytes, size_t size);

#endif
