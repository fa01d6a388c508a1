/* A player is a learner that plays a rule on one running sum. Its parts:
 *
 *   A rule    turns the eigenvalues of the sum into weights, and knows its bound.
 *   A game    says which trials there are, what they cost, and what the comparator is.
 *   An engine computes a round on the sum. Most rules use spectral_engine.
 *   Stages    act before and after the engine, each with state of its own (lib/stages).
 *
 * lib/play/round.c calls them in this order, and changes no state before `add`:
 *
 *   stages admit -> prepare -> charge -> add -> stages follow -> update_ledger -> rule.bound
 *   -> rule.issue -> the fields */
#ifndef CORE_PLAYER_H
#define CORE_PLAYER_H

#include "lib/base/learner.h"
#include "lib/core/term.h"

struct cutoff;
struct player;
struct rule;

/* One trial, or a block of them, on its way through a player. */
struct round {
    /* The trial: valid, symmetric, in the player's space, and scaled or centred. */
    struct term instance;
    size_t rows; /* 1, or more for a block */
    double keep; /* what is left of the sum and the totals: the player's keep to the power `rows` */

    /* For the stages, unless the instance is an outcome or a square matrix. */
    const double *given; /* the caller's values */
    double *values;      /* the instance's, rows x n numbers, to change in place */
    double *scales;      /* the factor of each row's dyad */
    double *block;       /* the scratch of a block, which the round owns */
    bool is_guarded;     /* an outlier is to be refused */
    double reach;        /* the outlier stage's next state */

    bool has_label;
    double label;
    bool strays;         /* it voids the bound: see RANGE_WATCHED_IF_TUNED */
    bool needs_spectrum; /* the caller wants a field that is read off the eigenbasis */

    /* Set by `charge`. */
    double loss;
    double *losses; /* for a block, in place of `loss`: that of each row's dyad, unscaled */
    double forecast;
    struct term increment; /* what the sum gains: the instance, unless the game changes it */
    double linear_loss;    /* tr(W increment) */
    double carried;        /* from the rule's `before` to its `after` */
};

struct game {
    unsigned trials;  /* 1 << kind for each enum matlunch_trial_kind that it takes */
    bool scales_x;    /* the dyad of x has trace 1 */
    bool labelled;    /* trials carry y, and a classical x is the instance itself */
    bool rewards;     /* the density leans to the sum's large eigenvalues, not its small ones */
    bool discards;    /* the weights sum to n - k, and the density is (I - W)/k */
    bool has_experts; /* a classical x holds forecasts of y, and NaN for an absent one */
    const char *comparator;
    const char *classical_comparator;

    /* The spectral engine calls these. `admit` is optional: it refuses or completes the instance.
     * along[i] is the instance's weight on eigenvector i. */
    enum matlunch_status (*admit)(struct player *player, struct round *round,
                                  struct matlunch_error *error);
    void (*charge)(struct player *player, struct round *round, const double *along);
    double (*cost)(double weight); /* of a unit along an eigenvector; if NULL, the weight itself */
    double (*best_loss)(const struct player *player, const double *eigenvalues);
};

struct engine {
    /* What it adds to matlunch_memory_bound, the sum included, and to matlunch_work_bound. */
    size_t (*memory_bound)(const struct rule *rule, const struct matlunch_config *config);
    double (*work_bound)(const struct matlunch_config *config);

    /* Optional. `open` makes `engine_state`, or is false without memory; `close` is called either
     * way. `drop_caches` is called when the sum has changed other than by `add`. */
    bool (*open)(struct player *player);
    void (*close)(struct player *player);
    void (*drop_caches)(struct player *player);

    /* Allocates and rebuilds whatever the calls below need, the fields included. If
     * `needs_spectrum`, it leaves `sum` diagonalised, and so does the `add` that follows. */
    enum matlunch_status (*prepare)(struct player *player, bool needs_spectrum);

    /* Whether a dense loss that cheap tests left undecided has its eigenvalues in [0, 1], give or
     * take RANGE_SLACK. Needed by rules with a `range`. */
    enum matlunch_status (*check_range)(struct player *player, const struct term *loss,
                                        bool *inside);

    /* Fills in the round's second half. matlunch_score stops here. */
    enum matlunch_status (*charge)(struct player *player, struct round *round,
                                   struct matlunch_error *error);

    /* C <- keep C + increment. On failure C is unchanged. Nothing after it may fail. */
    enum matlunch_status (*add)(struct player *player, const struct round *round);

    /* Sets the ledger's best_loss, and its gap if the rule has one. The rest of the ledger already
     * counts this round. */
    void (*update_ledger)(struct player *player, const struct round *round);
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
    struct learner_type type; /* first, so that rule_of can find the rest */
    const struct game *game;
    const struct engine *engine;
    enum range_policy range;
    bool ends_at_horizon; /* it needs a horizon, and refuses trials past it */
    bool centers_by_default;
    bool finds_subspace; /* it offers `subspace`, and gives `components` by default */
    size_t state_length; /* doubles of player_own */
    double prior;        /* a, for a rule whose density is (S + aI)/(N + na) */

    /* Refuses a configuration that passed the common checks. */
    enum matlunch_status (*check)(const struct matlunch_config *config,
                                  struct matlunch_error *error);

    /* The prediction's eigenvalues, in the order of the sum's. The spectral engine requires it. A
     * rule without it offers only the direction that it issues. */
    void (*weights)(const struct player *player, const double *eigenvalues, double *weights);

    /* Doubles of `workspace`, and operations beyond O(n), that `weights` needs. */
    size_t (*workspace)(const struct matlunch_config *config);
    double (*work)(const struct matlunch_config *config);

    /* For a rule that keeps the ledger's gap: they see the eigenvalues on either side of `add`. */
    void (*before)(const struct player *player, struct round *round, const double *eigenvalues);
    void (*after)(struct player *player, const struct round *round, const double *eigenvalues);

    /* For a rule that needs only the leading eigenpairs and the trace: which ones, now. */
    struct cutoff (*cutoff)(const struct player *player);

    /* The most that a self-tuned rate may be. */
    double (*rate_limit)(const struct player *player);

    /* The bound on the regret, given the ledger. Once it has been NaN it is not asked again. */
    double (*bound)(const struct player *player);

    /* For a rule that is charged for its draw: writes the next unit vector (classical: index) over
     * the last one in player_draw. Called once for each t, from 0, with the engine prepared. */
    void (*issue)(struct player *player);

    /* A way to the density that needs no spectrum. */
    void (*density)(struct player *player, double *matrix);
};

/* In the order that they act. lib/stages/stages.c has their table. */
enum stage_id {
    STAGE_CENTRE,
    STAGE_OUTLIERS,
    STAGE_EXPERTS,
    STAGE_DISTANCE,
    STAGE_OWN,
    STAGE_DRAW,
    STAGE_ANCHORS,
    STAGE_COUNT,
};

struct stage_state {
    double *values;
    size_t length; /* 0 if this player has no use for the stage */
    bool is_set;
    bool has_changed; /* in this round, so the record must hold it */
};

struct player {
    const struct matlunch_config *config; /* the learner's, as is the ledger */
    struct ledger *ledger;
    const struct rule *rule;
    double keep; /* 2^(-1/half_life), or 1 */

    /* The state, which is saved. */
    struct sum *sum;
    struct stage_state stages[STAGE_COUNT];

    /* Caches. */
    void *engine_state;
    double *weights; /* n: read it through spectral_weights */
    bool has_weights;

    /* Scratch. Those marked lazy are NULL until reserve_doubles. */
    double *vector;    /* n numbers: the values of an instance that is not a square matrix */
    double *square;    /* n x n numbers, lazy: those of one that is */
    double *factor;    /* n x n numbers, lazy: for the range check */
    double *frame;     /* k x n numbers, lazy: for components and subspaces */
    double *axes;      /* lazy: for projections */
    double *along;     /* n */
    double *spare;     /* n numbers, for any function that calls no other user of it */
    double *workspace; /* the rule's */
};

static inline const struct rule *rule_of(const struct learner_type *type)
{
    return (const struct rule *)type;
}

static inline struct player *player_of(const struct matlunch *learner)
{
    return learner->state;
}

/* The draw that the next trial is charged to, or NULL for a rule that issues none. */
static inline double *player_draw(const struct player *player)
{
    return player->stages[STAGE_DRAW].values;
}

/* The rule's private state, which is saved. It starts as zeros, and none is ever negative. */
static inline double *player_own(const struct player *player)
{
    return player->stages[STAGE_OWN].values;
}

bool config_is_tuned(const struct matlunch_config *config);
bool rule_requires_range(const struct rule *rule, const struct matlunch_config *config);

/* Required, or only watched. */
bool rule_checks_range(const struct rule *rule, const struct matlunch_config *config);

/* A `check` for rules whose k must leave a dimension over. */
enum matlunch_status config_check_proper_rank(const struct matlunch_config *config,
                                              struct matlunch_error *error);

/* Whether its weights follow from the sum alone, so that rows can be added in blocks and two sums
 * can be merged. */
static inline bool rule_is_additive(const struct rule *rule)
{
    return !rule->issue && !rule->ends_at_horizon && !rule->game->labelled;
}

/* The doubles in k components, or 0 for a player that has none. */
size_t frame_length(const struct rule *rule, const struct matlunch_config *config);

/* Allocates a lazy buffer if it is NULL. False without memory. */
bool reserve_doubles(double **buffer, size_t count);

#endif
