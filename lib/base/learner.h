/* What every learner has, and the functions that its family supplies.
 *
 * lib/api checks each call and passes it to the family. It saves the settings, the ledger and the
 * history. The family keeps all else in `state`, and saves it in sections of its own. */
#ifndef BASE_LEARNER_H
#define BASE_LEARNER_H

#include "lib/base/ledger.h"
#include "lib/base/refusal.h"
#include "lib/base/sections.h"

enum {
    REAL_SPACE = 1 << MATLUNCH_REAL,
    COMPLEX_SPACE = 1 << MATLUNCH_COMPLEX,
    CLASSICAL_SPACE = 1 << MATLUNCH_CLASSICAL,
    ANY_SPACE = REAL_SPACE | COMPLEX_SPACE | CLASSICAL_SPACE,
};

enum {
    CLASSICAL_DIMENSION_LIMIT = 1000000
};

/* A row of the table of learners. */
struct learner_type {
    const char *name;
    const struct family *family;
    unsigned spaces;             /* the default is the first of them */
    const char *const *settings; /* those that it takes besides the common ones, then NULL */
};

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

bool type_takes(const struct learner_type *type, const char *setting);

/* What a configuration takes and gives. */
struct traits {
    unsigned trials; /* 1 << kind for each enum matlunch_trial_kind */
    bool takes_labels;
    bool takes_blocks;
    bool takes_absences; /* NaN in x */
    bool rescales_x;     /* so x may exceed INPUT_LIMIT */
    const char *comparator;
    enum matlunch_field default_field;
};

struct matlunch {
    const struct learner_type *type;
    struct matlunch_config config; /* resolved */
    struct traits traits;
    struct ledger ledger;
    struct history history;
    void *state;
    double scale[]; /* what config.scale points to */
};

/* A function that fails must leave the learner as it was. */
struct family {
    size_t least_n;

    /* Fills in its own defaults, and refuses what the common checks let through. */
    enum matlunch_status (*resolve)(const struct learner_type *type, struct matlunch_config *config,
                                    struct matlunch_error *error);
    struct traits (*traits)(const struct learner_type *type, const struct matlunch_config *config);

    /* Why it cannot give the field, or NULL if it can. */
    const char *(*obstacle)(const struct learner_type *type, const struct matlunch_config *config,
                            enum matlunch_field field);

    /* Its own share of the public bounds. `state_bound` may get an unresolved configuration. */
    size_t (*memory_bound)(const struct learner_type *type, const struct matlunch_config *config);
    double (*work_bound)(const struct learner_type *type, const struct matlunch_config *config);
    size_t (*state_bound)(const struct learner_type *type, const struct matlunch_config *config);
    size_t (*record_bound)(const struct learner_type *type, const struct matlunch_config *config,
                           enum matlunch_trial_kind kind);

    /* What it holds now beyond `memory_bound`. NULL if never anything. */
    size_t (*extra_memory)(const struct matlunch *learner);

    /* Makes `state`: from `saved`, with the ledger already read, or anew if that is NULL. `close`
     * must accept whatever it leaves, and a NULL `state`. */
    enum matlunch_status (*open)(struct matlunch *learner, struct sections *saved,
                                 struct matlunch_error *error);
    void (*close)(struct matlunch *learner);
    void (*save)(const struct matlunch *learner, struct writer *writer);

    /* Applies a record, after which the caller sets the ledger to `next`. It checks that `next`
     * follows, and calls sections_refuse_unknown before it changes anything. */
    enum matlunch_status (*replay)(struct matlunch *learner, struct sections *record,
                                   const struct ledger *next, struct matlunch_error *error);

    /* The trial has passed trial_check, and each wanted field `obstacle`. They write the fields,
     * the loss and the forecast. `update` also advances the ledger, and then writes the record if
     * the report has room for one. */
    enum matlunch_status (*update)(struct matlunch *learner, const struct matlunch_trial *trial,
                                   struct matlunch_report *report, struct matlunch_error *error);
    enum matlunch_status (*score)(struct matlunch *learner, const struct matlunch_trial *trial,
                                  struct matlunch_report *report, struct matlunch_error *error);
    enum matlunch_status (*predict)(struct matlunch *learner, struct matlunch_report *report,
                                    struct matlunch_error *error);
};

/* A record starts with these 7 bytes and its format in one more. */
#define RECORD_MAGIC "record"

enum {
    STORED_FORMAT = 2,
    RECORD_START = sizeof RECORD_MAGIC + 1,
};

/* Starts a record with the present ledger. The family appends its sections, and gives the writer's
 * size as the report's record_size. */
struct writer record_begin(const struct matlunch *learner, void *record);

/* MATLUNCH_DAMAGED, for saved state and for the next record. */
enum matlunch_status refuse_state(struct matlunch_error *error, const char *cause);
enum matlunch_status refuse_record(const struct matlunch *learner, struct matlunch_error *error);

#endif
