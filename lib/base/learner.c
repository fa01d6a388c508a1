#include "lib/base/learner.h"

#include <inttypes.h>
#include <string.h>

bool type_takes(const struct learner_type *type, const char *setting)
{
    const char *const *taken = type->settings;
    while (*taken && strcmp(*taken, setting) != 0)
        taken++;
    return *taken;
}

struct writer record_begin(const struct matlunch *learner, void *record)
{
    struct writer writer = {record, 0};
    writer_append(&writer, RECORD_MAGIC, sizeof RECORD_MAGIC);
    writer_append(&writer, &(uint8_t){STORED_FORMAT}, 1);
    writer_put(&writer, "ledger", &learner->ledger, sizeof learner->ledger);
    return writer;
}

enum matlunch_status refuse_state(struct matlunch_error *error, const char *cause)
{
    return REFUSE(error, MATLUNCH_DAMAGED, "the saved state is damaged: %s", cause);
}

enum matlunch_status refuse_record(const struct matlunch *learner, struct matlunch_error *error)
{
    return REFUSE(error, MATLUNCH_DAMAGED, "the record of trial %" PRIu64 " is damaged",
                  learner->ledger.t + 1);
}
