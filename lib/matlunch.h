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

#define MATLUNCH_VERSION "0.1.0"

/* ---- Errors ---- */

enum matlunch_status {
    MATLUNCH_OK,
    MATLUNCH_INVALID,      /* a setting, trial or field that this learner cannot take */
    MATLUNCH_TOO_LARGE,    /* past a stated limit */
    MATLUNCH_NUMERICAL,    /* the arithmetic failed, or an entry exceeds 1e100 */
    MATLUNCH_NO_MEMORY,    /* an allocation failed */
    MATLUNCH_DAMAGED,      /* saved state or a record that makes no sense */
    MATLUNCH_NEWER_FORMAT, /* saved state from a later release */
};

/* Filled on failure, with a sentence that names the cause. Every function accepts NULL for it. */
struct matlunch_error {
    char message[256];
};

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
    size_t n;      /* the dimension, at least 2 */
    size_t k;      /* components, or the rank of a subspace; 1 unless given */
    uint64_t seed; /* with t, decides every draw */
    double eta;    /* a fixed learning rate */
    uint64_t horizon;
    double budget;    /* an upper bound on the best loss */
    double half_life; /* in trials */
    enum matlunch_switch center;
};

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

/* MATLUNCH_INVALID if this learner cannot give the field. */
enum matlunch_status matlunch_field_shape(const struct matlunch_config *config,
                                          enum matlunch_field field, struct matlunch_shape *shape,
                                          struct matlunch_error *error);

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

/* Whether a learner of this resolved configuration takes trials of this kind, and labels. */
bool matlunch_takes(const struct matlunch_config *config, enum matlunch_trial_kind kind);
bool matlunch_takes_labels(const struct matlunch_config *config);

/* `values` is only read, and only during the call. It must be finite, except that NaN marks an
 * absent expert for classical eg. */
struct matlunch_trial {
    enum matlunch_trial_kind kind;
    const double *values;
    bool is_complex; /* whether `values` is; a complex learner takes real values too */
    size_t outcome;
    bool has_label;
    double label; /* y */
};

struct matlunch_totals {
    uint64_t t; /* trials learned */
    double total_loss;
    double best_loss;
    double regret; /* total_loss - best_loss */
    double bound;  /* on the regret; NaN where none is proved */
};

/* Start from a zeroed report, and point `fields` at buffers for those that you want: nothing else
 * is computed. Distance and contributions describe the trial, before learning, so
 * matlunch_predict refuses them. */
struct matlunch_report {
    double *fields[MATLUNCH_FIELD_COUNT];
    void *record; /* optional: matlunch_record_bound bytes for an update's record */

    struct matlunch_totals totals;
    double loss;     /* of the trial; NaN without one, or when a label is missing */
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

/* ---- Saving ----
 *
 * Saved state and the records of later updates rebuild a learner with the very same totals, on any
 * machine. Both are little-endian and need no alignment. Their sense is checked when they are read,
 * but they carry no checksum: add one if the medium can corrupt them. */

size_t matlunch_state_size(const struct matlunch *learner);
void matlunch_save(struct matlunch *learner, void *state);

/* The resolved configuration in saved state, read without allocating, so that a caller can apply
 * its limits before it loads. */
enum matlunch_status matlunch_peek(const void *state, size_t size, struct matlunch_config *config,
                                   struct matlunch_error *error);
enum matlunch_status matlunch_load(const void *state, size_t size, struct matlunch **learner,
                                   struct matlunch_error *error);

/* An upper bound on matlunch_state_size for any learner with this space and dimension. */
size_t matlunch_state_bound(enum matlunch_space space, size_t n);

/* The most bytes in the record of an update of this kind. */
size_t matlunch_record_bound(const struct matlunch_config *config, enum matlunch_trial_kind kind);

/* Applies the record of trial t + 1. It adds the trial's increment and decomposes nothing. */
enum matlunch_status matlunch_replay(struct matlunch *learner, const void *record, size_t size,
                                     struct matlunch_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
