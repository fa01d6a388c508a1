/* A trial as it was sent. Its form is checked when it is decoded, and its size when it meets a
 * session. */
#ifndef PROTOCOL_TRIAL_H
#define PROTOCOL_TRIAL_H

#include "protocol/model.h"

enum trial_form {
    TRIAL_ABSENT,
    TRIAL_INDEX, /* an outcome, in trial.outcome */
    TRIAL_TEXT,  /* numbers from the line, in `numbers` */
    TRIAL_NAMED, /* an outcome's name in `names`, or x in `names` and `numbers` */
    TRIAL_LIST,  /* a block's rows, each decoded by itself, in `list` */
    TRIAL_F64,   /* the rest are in the attachment */
    TRIAL_F32,
    TRIAL_C128,
};

/* It keeps nothing of the parser's tree, which would take long to free. */
struct sent_trial {
    enum trial_form form;
    struct matlunch_trial trial; /* all but its values */
    double *numbers;
    size_t rows; /* 0 for a vector */
    size_t columns;
    char *names; /* one after another, each ended by a zero */
    size_t names_size;
    struct sent_trial *list;
    size_t list_memory;
};

struct attachment {
    bool is_present;
    size_t size;
    void *bytes;
};

bool trial_decode(struct sent_trial *sent, enum matlunch_trial_kind kind, json_t *json,
                  struct fault *fault);

/* Whether it agrees with `rows`, once all the members are decoded. */
bool trial_check_rows(const struct sent_trial *sent, struct fault *fault);

void trial_clear(struct sent_trial *sent);
size_t trial_memory(const struct sent_trial *sent);

static inline bool trial_is_binary(const struct sent_trial *sent)
{
    return sent->form >= TRIAL_F64;
}

/* Checks its shape against this session, as far as is quick. */
bool trial_fits(const struct sent_trial *sent, const struct attachment *attachment,
                const struct model *model, const char *session, struct fault *fault);

/* The bytes that trial_bind allocates for a trial of this many numbers. */
size_t trial_scratch(const struct sent_trial *sent, size_t numbers);

/* Makes the library's trial for this session. It points into `sent`, the attachment, or *converted,
 * which the caller frees whatever the result. */
bool trial_bind(const struct sent_trial *sent, const struct attachment *attachment,
                const struct model *model, const char *session, struct matlunch_trial *trial,
                double **converted, struct fault *fault);

#endif
