/* The input is a stream of requests to one session. */
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct model model = {0};
    serve_stream(&model, data, size);
    model_clear(&model);
    return 0;
}
