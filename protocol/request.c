#include "protocol/request.h"

#include "protocol/limits.h"

#include <stdlib.h>

void request_clear(struct request *request)
{
    json_decref(request->id);
    free(request->session);
    free(request->attachment.bytes);
    settings_clear(&request->settings);
    trial_clear(&request->trial);
    free(request->instance);
    free(request->cursor);
    free(request->key);
    features_free(request->add);
    features_free(request->retire);
    free(request->token);
    free(request->after);
    *request = (struct request){.op = request->op};
}

size_t request_memory(const struct request *request)
{
    return MAX_ID + 2 * MAX_NAME + MAX_CURSOR + trial_memory(&request->trial) +
           settings_memory(&request->settings) + features_memory_of(request->add) +
           features_memory_of(request->retire);
}
