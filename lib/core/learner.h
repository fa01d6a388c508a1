/* What a learner is made of.
 *
 *   A rule   turns the eigenvalues of the running sum into weights, and knows its bound.
 *   A game   says which trials there are, what they cost, and what the comparator is.
 *   An engine keeps the running sum and plays a round. Most rules use spectral_engine.
 *
 * The rest is common to all: round.c validates a trial, centres it, keeps the ledger and the
 * history, and reports. It calls the engine in this order, and changes no state before `add`:
 *
 *   prepare -> charge -> add -> settle -> rule.bound -> rule.issue -> the fields */
#ifndef CORE_LEARNER_H
#define CORE_LEARNER_H

#include "lib/core/ledger.h"
#include "lib/core/refusal.h"
#include "lib/core/term.h"

/* One trial on its way through a learner. */
struct round {
    /* The trial: valid, symmetric, in the learner's space, and scaled or centred. */
    struct term instance;
    bool has_label;
    double label;
    bool strays;         /* it voids the bound: see RANGE_WATCHED_IF_TUNED */
    bool needs_spectrum; /* the caller wants a field that is read off the eigenbasis */

    /* Set by `charge`. */
    double loss;
    double forecast;
    struct term increment; /* what the sum gains: the instance, unless the game changes it */
    double linear_loss;    /* tr(W increment) */
    double carried;        /* from the rule's `before` to its `after` */
};

struct game {
    unsigned trials; /* 1 << kind for each enum matlunch_trial_kind that it takes */
    bool scales_x;   /* the dyad of x has trace 1 */
    bool labelled;   /* trials carry y, and a classical x is the instance itself */
    bool rewards;    /* the density leans to the sum's large eigenvalues, not its small ones */
    bool discards;   /* the weights sum to n - k, and the density is (I - W)/k */
    bool tallies;    /* the classical game totals each expert's (x - y)^2 in `side` */
    const char *comparator;
    const char *classical_comparator;

    /* The spectral engine calls these. `admit` is optional: it refuses or completes the instance.
     * along[i] is the instance's weight on eigenvector i. */
    enum matlunch_status (*admit)(struct matlunch *learner, struct round *round,
                                  struct matlunch_error *error);
    void (*charge)(struct matlunch *learner, struct round *round, const double *along);
    double (*best_loss)(const struct matlunch *learner, const double *eigenvalues);
};

struct engine {
    /* What it adds to matlunch_memory_bound and matlunch_work_bound. */
    size_t (*memory_bound)(const struct matlunch_config *config);
    double (*work_bound)(const struct matlunch_config *config);

    /* Makes the zero sum in `sum` or `engine_state`; false without memory. `close` is called
     * either way. */
    bool (*open)(struct matlunch *learner);
    void (*close)(struct matlunch *learner);

    /* Saving and replay, with the meaning and the layout of sum_pack, sum_unpack and
     * sum_accumulate. The last two leave every cache stale. */
    void (*pack)(struct matlunch *learner, void *packed);
    bool (*unpack)(struct matlunch *learner, const void *packed);
    void (*accumulate)(struct matlunch *learner, const struct term *increment);

    /* Allocates and rebuilds whatever the calls below need, the fields included. If
     * `needs_spectrum`, it leaves `sum` diagonalised, and so does the `add` that follows. */
    enum matlunch_status (*prepare)(struct matlunch *learner, bool needs_spectrum);

    /* Whether a dense loss that cheap tests left undecided has its eigenvalues in [0, 1], give or
     * take RANGE_SLACK. Needed by rules with a `range`. */
    enum matlunch_status (*check_range)(struct matlunch *learner, const struct term *loss,
                                        bool *inside);

    /* Fills in the round's second half. matlunch_score stops here. */
    enum matlunch_status (*charge)(struct matlunch *learner, struct round *round,
                                   struct matlunch_error *error);

    /* C <- keep C + increment. On failure C is unchanged. Nothing after it may fail. */
    enum matlunch_status (*add)(struct matlunch *learner, const struct round *round);

    /* Sets the ledger's best_loss, and its gap if the rule has one. The rest of the ledger already
     * counts this round. */
    void (*settle)(struct matlunch *learner, const struct round *round);
};

/* Parameters and spaces, as bits of `takes`. Every rule takes k, seed and the real space. */
enum {
    TAKES_ETA = 1 << 0,
    TAKES_HORIZON = 1 << 1,
    TAKES_BUDGET = 1 << 2,
    TAKES_HALF_LIFE = 1 << 3,
    TAKES_CENTER = 1 << 4,
    TAKES_COMPLEX = 1 << 5,
    TAKES_CLASSICAL = 1 << 6,
    TAKES_TUNING = TAKES_ETA | TAKES_HORIZON | TAKES_BUDGET,
    TAKES_ANY_SPACE = TAKES_COMPLEX | TAKES_CLASSICAL,
};

/* What becomes of a loss with an eigenvalue outside [0, 1]. Tuned means that eta, horizon or
 * budget was given. */
enum range_policy {
    RANGE_FREE,
    RANGE_REQUIRED,          /* refused */
    RANGE_REQUIRED_IF_TUNED, /* refused */
    RANGE_WATCHED_IF_TUNED,  /* learned, and there is no bound from then on */
};

/* A function that is not said to be required may be NULL. */
struct rule {
    const char *name;
    const struct game *game;
    const struct engine *engine;
    unsigned takes;
    enum range_policy range;
    bool ends_at_horizon; /* it needs a horizon, and refuses trials past it */
    bool centers_by_default;
    double prior; /* a, for a rule whose density is (S + aI)/(N + na) */

    /* Refuses a configuration that passed the common checks. */
    enum matlunch_status (*check)(const struct matlunch_config *config,
                                  struct matlunch_error *error);

    /* The prediction's eigenvalues, in the order of the sum's. The spectral engine requires it. A
     * rule without it offers only the direction that it issues. */
    void (*weights)(const struct matlunch *learner, const double *eigenvalues, double *weights);

    /* Doubles of `workspace`, and operations beyond O(n), that `weights` needs. */
    size_t (*workspace)(const struct matlunch_config *config);
    double (*work)(const struct matlunch_config *config);

    /* For a rule that keeps the ledger's gap: they see the eigenvalues on either side of `add`. */
    void (*before)(const struct matlunch *learner, struct round *round, const double *eigenvalues);
    void (*after)(struct matlunch *learner, const struct round *round, const double *eigenvalues);

    /* The bound on the regret, given the ledger. Once it has been NaN it is not asked again. */
    double (*bound)(const struct matlunch *learner);

    /* For a rule that is charged for its draw: writes the next unit vector (classical: index) over
     * the last one in `issued`. Called once for each t, from 0, with the engine prepared. */
    void (*issue)(struct matlunch *learner);

    /* A way to the density that needs no spectrum. */
    void (*density)(struct matlunch *learner, double *matrix);
};

struct matlunch {
    struct matlunch_config config;
    const struct rule *rule;
    double keep; /* 2^(-1/half_life), or 1 */

    /* The state, which is saved. */
    struct ledger ledger;
    struct history history;
    struct sum *sum;    /* NULL if the engine keeps the entries itself */
    void *engine_state; /* the engine's own */
    double *side;       /* side_length doubles: the mean, or the experts' total losses */
    double *issued;     /* issued_length doubles: the draw that the next trial is charged to */
    double *anchors;    /* k x n: the components that an update last returned */
    bool has_anchors;

    /* Caches. */
    double *weights; /* n: read it through spectral_weights */
    bool has_weights;
    struct distance *distance;

    /* Scratch. Those marked lazy are NULL until learner_reserve. */
    double *vector;    /* n numbers: the values of an instance that is not a square matrix */
    double *square;    /* n x n numbers, lazy: those of one that is */
    double *factor;    /* n x n numbers, lazy: for the range check */
    double *frame;     /* k x n numbers, lazy: for components and subspaces */
    double *along;     /* n */
    double *spare;     /* n numbers, for any function that calls no other user of it */
    double *workspace; /* the rule's */
};

/* ---- learners/table.c ---- */

/* NULL if there is none of that name. */
const struct rule *rule_named(const char *name);

/* ---- config.c ---- */

bool config_is_tuned(const struct matlunch_config *config);
bool config_requires_range(const struct matlunch_config *config);
bool config_checks_range(const struct matlunch_config *config); /* required, or only watched */

/* A `check` for rules whose k must leave a dimension over. */
enum matlunch_status config_check_proper_rank(const struct matlunch_config *config,
                                              struct matlunch_error *error);

/* ---- learner.c ---- */

/* A learner with a zero sum and a zero ledger, for a resolved configuration. NULL without memory.
 */
struct matlunch *learner_allocate(const struct matlunch_config *config);

/* Allocates a lazy buffer if it is NULL. False without memory. */
bool learner_reserve(double **buffer, size_t doubles);

/* In doubles; 0 for a learner without one. */
size_t side_length(const struct matlunch_config *config);
size_t issued_length(const struct matlunch_config *config);
size_t frame_length(const struct matlunch_config *config);

/* Brings `side` up to date with an increment, before the ledger counts it. */
void side_advance(const struct matlunch *learner, const struct term *increment, double label,
                  double *side);

#endif
