/* libmatlunch: online learning with matrices.
 *
 * A learner predicts with a density matrix, is shown a trial, suffers a loss and learns. Every call
 * reports the running regret and its proved bound. docs/learners.md describes each learner.
 *
 * The library does no I/O and keeps no global state. Different learners may be used from different
 * threads at once; one learner may not. A call that fails leaves its learner as it was.
 *
 * Arrays are row-major doubles. A complex number is two doubles, the real part first. */
#ifndef MATLUNCH_H
#define MATLUNCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define MATLUNCH_VERSION "0.2.0"

/* ---- Errors ---- */

enum matlunch_status {
    MATLUNCH_OK,
    MATLUNCH_INVALID,      /* a setting, trial or field that this learner cannot take */
    MATLUNCH_TOO_LARGE,    /* past a stated limit */
    MATLUNCH_NUMERICAL,    /* the arithmetic failed, or an entry exceeds 1e100 */
    MATLUNCH_NO_MEMORY,    /* an allocation failed */
    MATLUNCH_DAMAGED,      /* saved state or a record that makes no sense */
    MATLUNCH_NEWER_FORMAT, /* saved state from a later release */
    MATLUNCH_OUTLIER,      /* a trial far beyond all before it; `force` learns it anyway */
    MATLUNCH_CONFLICT,     /* a key that is in use for another forecast */
    MATLUNCH_NOT_FOUND,    /* a key that is not waiting */
};

/* Filled on failure, with a sentence that names the cause. Every function accepts NULL for it. */
struct matlunch_error {
    char message[256];
    size_t row;     /* of a block, and */
    size_t feature; /* of x: the one at fault, which the message leaves out, or MATLUNCH_NONE */
};

#define MATLUNCH_NONE SIZE_MAX

/* ---- Making a learner ---- */

enum matlunch_space {
    MATLUNCH_REAL,      /* real symmetric matrices */
    MATLUNCH_COMPLEX,   /* complex Hermitian matrices */
    MATLUNCH_CLASSICAL, /* diagonal matrices, given and returned as vectors */
};

enum matlunch_switch {
    MATLUNCH_DEFAULT,
    MATLUNCH_OFF,
    MATLUNCH_ON,
};

/* Zero means "not given" in every member after n, except seed. */
struct matlunch_config {
    const char *learner; /* "kt", "hedge", ...: see matlunch_learner_name */
    enum matlunch_space space;
    size_t n;      /* the dimension: at least 2, or 1 for monitor and blend */
    size_t k;      /* components, or the rank of a subspace; 1 unless given */
    uint64_t seed; /* with t, decides every draw */
    double eta;    /* a fixed learning rate */
    uint64_t horizon;
    double budget;    /* an upper bound on the best loss */
    double half_life; /* in trials */
    enum matlunch_switch center;
    uint64_t baseline;   /* monitor: the trials that it learns from before it judges */
    double false_alarms; /* monitor: the share of healthy trials that should raise an alarm */
    enum matlunch_switch adapt; /* monitor: whether it follows slow drift */
    double quantile;            /* blend: the pinball loss at this level, not the squared error */
    const double *scale; /* centred: n numbers that divide each x. The learner keeps a copy. */
};

/* The members of a configuration as rows, for code that reads or prints them all. */
enum matlunch_setting_type {
    MATLUNCH_NAME,    /* one of `choice`, by its index */
    MATLUNCH_INTEGER, /* at least `least` */
    MATLUNCH_NUMBER,  /* above 0 */
    MATLUNCH_BOOLEAN,
    MATLUNCH_NUMBERS, /* n of them, each above 0 */
};

struct matlunch_setting {
    const char *name;
    enum matlunch_setting_type type;
    const char *(*choice)(size_t index); /* NULL past the last */
    uint64_t least;
};

struct matlunch_value {
    uint64_t integer; /* also a choice's index, or a boolean */
    double number;
    const double *numbers;
};

/* Setting number `index`, or NULL past the last. There are at most 32. */
const struct matlunch_setting *matlunch_setting(size_t index);

/* False if the setting is not given. */
bool matlunch_setting_get(const struct matlunch_config *config, size_t index,
                          struct matlunch_value *value);
void matlunch_setting_set(struct matlunch_config *config, size_t index,
                          struct matlunch_value value);

struct matlunch;

/* The name of learner number `index`, or NULL past the last. */
const char *matlunch_learner_name(size_t index);

/* Checks `config` and fills in its defaults, quickly and without allocating. Afterwards `learner`
 * points to static text, and `center` is MATLUNCH_DEFAULT only for a learner that cannot centre. */
enum matlunch_status matlunch_resolve(struct matlunch_config *config, struct matlunch_error *error);

/* Release the result with matlunch_free, which accepts NULL. `config` need not be resolved. */
enum matlunch_status matlunch_new(const struct matlunch_config *config, struct matlunch **learner,
                                  struct matlunch_error *error);
void matlunch_free(struct matlunch *learner);

/* The resolved configuration, valid as long as the learner. */
const struct matlunch_config *matlunch_config_of(const struct matlunch *learner);

/* ---- What a configuration implies. These take a resolved one. ---- */

/* The most bytes that the learner ever holds, whatever the trials and however many. */
size_t matlunch_memory_bound(const struct matlunch_config *config);

/* Roughly, the floating-point operations of its slowest call: one dsyevd counts as 10 n^3. */
double matlunch_work_bound(const struct matlunch_config *config);

/* What `best_loss` is the loss of, in words. Static text. */
const char *matlunch_comparator(const struct matlunch_config *config);

enum matlunch_field {
    MATLUNCH_DENSITY,       /* n x n */
    MATLUNCH_DIRECTION,     /* n: a unit vector u, drawn so that E[uu*] is the density */
    MATLUNCH_EIGENVALUES,   /* n: of the density, descending */
    MATLUNCH_COMPONENTS,    /* k x n: leading eigenvectors, signed to continue the last update's */
    MATLUNCH_VARIANCES,     /* k: the mean of the running sum along each component */
    MATLUNCH_SUBSPACE,      /* k x n: orthonormal rows with expected projection k times density */
    MATLUNCH_WEIGHTS,       /* n: the classical probability vector */
    MATLUNCH_CHOICE,        /* one number: an index drawn from the weights */
    MATLUNCH_DISTANCE,      /* one number: the trial's Mahalanobis distance, NaN until t > n */
    MATLUNCH_CONTRIBUTIONS, /* n: terms that sum to its square, all NaN until t > n */
    MATLUNCH_BLAME,         /* n: each feature's squared leave-one-out residual */
    MATLUNCH_EXPECTED,      /* n: what a monitor's sensors should have read */
    MATLUNCH_STATE,         /* one number: a monitor's enum matlunch_watch */
    MATLUNCH_SURPRISE,      /* one number: its smoothed score, NaN while it learns */
    MATLUNCH_THRESHOLD,     /* one number: the surprise above which it is in alarm */
    MATLUNCH_SUSPECTS,      /* 3 features: in an alarm, the likeliest first */
    MATLUNCH_IGNORED,       /* n features: the experts that a blend set aside as wild */
    MATLUNCH_LOSSES,        /* one number: the trial's loss; so for a block, each row's */
    MATLUNCH_MEAN,          /* n: the running mean, in the units of x */
    MATLUNCH_COVARIANCE,    /* n x n: the running sum over the count of trials */
    MATLUNCH_PROJECTION,    /* k: the trial's deviation from the mean, along the components */
    MATLUNCH_FIELD_COUNT,
};

struct matlunch_shape {
    int rank;         /* 0 for a number, 1 for a vector, 2 for a matrix */
    size_t extent[2]; /* the first `rank` are set */
    bool is_complex;
    size_t doubles; /* the length of a buffer that holds it */
};

/* "density", "direction", ... */
const char *matlunch_field_name(enum matlunch_field field);

enum matlunch_field_form {
    MATLUNCH_FORM_NUMBERS,  /* NaN means unknown */
    MATLUNCH_FORM_INDEX,    /* one number that is an integer */
    MATLUNCH_FORM_WORD,     /* one number, for which `word` gives the text */
    MATLUNCH_FORM_FEATURES, /* indexes of features, ended early by NaN */
};

struct matlunch_field_info {
    const char *name;
    enum matlunch_field_form form;
    bool of_trial;    /* it describes a trial, before learning, so matlunch_predict refuses it */
    unsigned brings;  /* 1 << field for those that are of little use apart from it */
    bool is_standing; /* it is the answer to a trial, so a server sends it unasked */
    const char *(*word)(size_t index); /* NULL past the last */
};

/* NULL if there is no such field. */
const struct matlunch_field_info *matlunch_field_info(enum matlunch_field field);

/* MATLUNCH_INVALID if this learner cannot give the field. */
enum matlunch_status matlunch_field_shape(const struct matlunch_config *config,
                                          enum matlunch_field field, struct matlunch_shape *shape,
                                          struct matlunch_error *error);

/* The same for a block of `rows`, where a field that describes a trial has one for each row. */
enum matlunch_status matlunch_block_shape(const struct matlunch_config *config,
                                          enum matlunch_field field, size_t rows,
                                          struct matlunch_shape *shape,
                                          struct matlunch_error *error);

/* What a call takes beyond the learner's own bounds. */
struct matlunch_cost {
    size_t memory; /* bytes, during the call only */
    size_t record; /* the bound on its record */
    double work;
};

struct matlunch_cost matlunch_block_cost(const struct matlunch_config *config, size_t rows);

/* The form of prediction that suits this learner and size. */
enum matlunch_field matlunch_default_field(const struct matlunch_config *config);

/* ---- Learning ---- */

enum matlunch_trial_kind {
    MATLUNCH_X,       /* n numbers: the dyad xx*, or the instance of classical eg and winnow */
    MATLUNCH_OUTCOME, /* the basis vector `outcome` */
    MATLUNCH_LOSS,    /* a symmetric n x n loss; classical: n numbers */
    MATLUNCH_MATRIX,  /* a symmetric n x n instance, for eg */
};

/* "x", "outcome", "loss" or "matrix". */
const char *matlunch_trial_name(enum matlunch_trial_kind kind);

/* Whether a learner of this resolved configuration takes trials of this kind, labels, and blocks.
 */
bool matlunch_takes(const struct matlunch_config *config, enum matlunch_trial_kind kind);
bool matlunch_takes_labels(const struct matlunch_config *config);
bool matlunch_takes_blocks(const struct matlunch_config *config);

/* Whether NaN in x means an absent expert, or a sensor that gave no reading. */
bool matlunch_takes_absences(const struct matlunch_config *config);

/* `values` is only read, and only during the call. It must be finite, but for absences. */
struct matlunch_trial {
    enum matlunch_trial_kind kind;
    const double *values;
    bool is_complex; /* whether `values` is; a complex learner takes real values too */
    size_t outcome;
    bool has_label;
    double label; /* y */
    bool force;   /* learn it even if it is an outlier */
    size_t rows;  /* if not 0, a block: `values` holds that many x, which are one round */
};

struct matlunch_totals {
    uint64_t t; /* trials learned */
    double total_loss;
    double best_loss;
    double regret; /* total_loss - best_loss */
    double bound;  /* on the regret; NaN where none is proved */
};

/* Start from a zeroed report, and point `fields` at buffers for those that you want: nothing else
 * is computed. */
struct matlunch_report {
    double *fields[MATLUNCH_FIELD_COUNT];
    void *record; /* optional: matlunch_record_bound bytes for an update's record */

    struct matlunch_totals totals;
    double loss;     /* of the trial or block; NaN without one, or when a label is missing */
    double forecast; /* made before learning; NaN for a learner without labels */
    size_t record_size;
};

/* Charges the trial to the current prediction, learns it, and reports the next prediction. */
enum matlunch_status matlunch_update(struct matlunch *learner, const struct matlunch_trial *trial,
                                     struct matlunch_report *report, struct matlunch_error *error);

/* Reports the loss that matlunch_update would charge, and the current prediction. Learns nothing.
 */
enum matlunch_status matlunch_score(struct matlunch *learner, const struct matlunch_trial *trial,
                                    struct matlunch_report *report, struct matlunch_error *error);

/* Reports the current prediction. */
enum matlunch_status matlunch_predict(struct matlunch *learner, struct matlunch_report *report,
                                      struct matlunch_error *error);

struct matlunch_totals matlunch_totals_of(const struct matlunch *learner);

/* Classical eg: each expert's total of (x - y)^2, discounted as the other totals are, and valid as
 * long as the learner. NULL for any other learner. */
const double *matlunch_expert_losses(const struct matlunch *learner);

struct matlunch_point {
    uint64_t t;
    double regret;
    double bound;
};

enum {
    MATLUNCH_HISTORY_LIMIT = 129
};

/* Writes evenly spaced points of the run, oldest first and ending at the last trial, and returns
 * their number: at most MATLUNCH_HISTORY_LIMIT. */
size_t matlunch_history(const struct matlunch *learner, struct matlunch_point *points);

/* ---- Two learners ----
 *
 * These are for the six that take blocks, in any space. The two must agree in n, space and
 * centring. order[i] is the other's index of this one's feature i; NULL if they agree. The other
 * is converted to this one's scale, and is not changed. */

/* Adds the other's trials. It must be the same learner with the same half_life. There is no bound
 * from then on. It writes no record, so save the whole state afterwards. */
enum matlunch_status matlunch_merge(struct matlunch *learner, struct matlunch *other,
                                    const size_t *order, struct matlunch_error *error);

/* With R this learner's sum over its trace, and S the other's. The caller owns the buffers. */
struct matlunch_comparison {
    double *changes;    /* k: the eigenvalues of S - R that are largest in size */
    double *directions; /* k x n numbers: their eigenvectors */
    double fidelity;    /* (tr sqrt(sqrt(R) S sqrt(R)))^2 */
    double frechet;     /* the squared Frechet distance of two Gaussians; NaN unless centred */
};

enum matlunch_status matlunch_compare(struct matlunch *learner, struct matlunch *other,
                                      const size_t *order, struct matlunch_comparison *comparison,
                                      struct matlunch_error *error);

/* Of either call. */
struct matlunch_cost matlunch_pair_cost(const struct matlunch_config *config);

/* ---- Monitors ---- */

enum matlunch_watch {
    MATLUNCH_LEARNING,
    MATLUNCH_NORMAL,
    MATLUNCH_ALARM,
};

/* "learning", "normal" or "alarm". NULL for a learner that is no monitor. */
const char *matlunch_state_of(const struct matlunch *learner);

/* One alarm, from its first trial to its last. */
struct matlunch_episode {
    uint64_t start;
    uint64_t end; /* 0 while it goes on */
    double peak;  /* of the surprise */
    size_t suspect_count;
    size_t suspects[3];
};

enum {
    MATLUNCH_EPISODE_LIMIT = 100
};

/* Writes the last episodes, oldest first, and returns their number. */
size_t matlunch_episodes(const struct matlunch *learner, struct matlunch_episode *episodes);

struct matlunch_surprise {
    uint64_t t;
    double surprise;
    double threshold;
};

/* Cuts the recent past into at most MATLUNCH_HISTORY_LIMIT equal spans. For each, oldest first,
 * writes the trial whose surprise was highest against its threshold. Returns their number. */
size_t matlunch_surprises(const struct matlunch *learner, struct matlunch_surprise *points);

/* Starts a new baseline. It writes no record, so save the whole state afterwards. */
enum matlunch_status matlunch_rebaseline(struct matlunch *learner, struct matlunch_error *error);

/* ---- Blends ----
 *
 * matlunch_forecast and matlunch_observe write a record as an update does, within the bound for
 * MATLUNCH_X. A record_size of 0 means that nothing changed. */

enum {
    MATLUNCH_KEY_LIMIT = 128,         /* bytes in a key */
    MATLUNCH_WAITING_LIMIT = 20000,   /* keys that wait for their outcomes */
    MATLUNCH_OBSERVED_MEMORY = 10000, /* observed keys that are remembered */
};

/* Blends n forecasts, and keeps the result under `key` until its outcome is known. */
enum matlunch_status matlunch_forecast(struct matlunch *learner, const char *key, const double *x,
                                       struct matlunch_report *report,
                                       struct matlunch_error *error);

/* Charges the forecast kept under `key`, and learns. A y of NaN drops the key instead. */
enum matlunch_status matlunch_observe(struct matlunch *learner, const char *key, double y,
                                      struct matlunch_report *report, struct matlunch_error *error);

/* Takes out the experts at these indexes, keeps the others in order, and appends `added` new ones,
 * so n changes. It writes no record, so save the whole state afterwards. */
enum matlunch_status matlunch_amend(struct matlunch *learner, const size_t *retired,
                                    size_t retired_count, size_t added,
                                    struct matlunch_error *error);

struct matlunch_expert {
    double weight;
    uint64_t trials;   /* that it took part in */
    double loss;       /* its own on those */
    double blend_loss; /* the blend's on those */
};

struct matlunch_blend_stats {
    size_t pending;   /* keys that wait for an outcome */
    double mean_loss; /* the total loss of the plain average */
};

/* `experts` has room for n. */
enum matlunch_status matlunch_blend_stats(struct matlunch *learner,
                                          struct matlunch_blend_stats *stats,
                                          struct matlunch_expert *experts,
                                          struct matlunch_error *error);

/* Keys are not in matlunch_memory_bound or the bounds on saved state. The first gives that bound
 * with the keys held now, and the second the most that one more key adds. */
size_t matlunch_memory_of(const struct matlunch *learner);
size_t matlunch_forecast_memory(const struct matlunch_config *config);

/* ---- Saving ----
 *
 * Saved state and the records of later updates rebuild a learner with the very same totals, on any
 * machine. Both are little-endian and need no alignment. Their sense is checked when they are read,
 * but they carry no checksum: add one if the medium can corrupt them. */

size_t matlunch_state_size(const struct matlunch *learner);
void matlunch_save(struct matlunch *learner, void *state);

/* The resolved configuration in saved state, read without allocating, so that a caller can apply
 * its limits before it loads. Its `scale` is NULL. This, matlunch_load and matlunch_replay read
 * every earlier format. */
enum matlunch_status matlunch_peek(const void *state, size_t size, struct matlunch_config *config,
                                   struct matlunch_error *error);
enum matlunch_status matlunch_load(const void *state, size_t size, struct matlunch **learner,
                                   struct matlunch_error *error);

/* An upper bound on matlunch_state_size for any learner with this space and dimension, and a
 * closer one for a resolved configuration. */
size_t matlunch_state_bound(enum matlunch_space space, size_t n);
size_t matlunch_state_bound_of(const struct matlunch_config *config);

/* The most bytes in the record of an update of this kind. */
size_t matlunch_record_bound(const struct matlunch_config *config, enum matlunch_trial_kind kind);

/* Applies the record that follows trial t. It adds the trial's increment and decomposes nothing. */
enum matlunch_status matlunch_replay(struct matlunch *learner, const void *record, size_t size,
                                     struct matlunch_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
