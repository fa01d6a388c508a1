/* The experts of a blend, and how amendments change them.
 *
 * Each amendment starts a new lineup. A row is one number for each member of a lineup, as callers
 * give it and as waiting keys keep it. A retired expert stays in the list while a waiting key's
 * lineup includes it, since that trial still counts towards its regret. */
#ifndef BLEND_EXPERTS_H
#define BLEND_EXPERTS_H

#include "lib/base/ledger.h"

#define NOT_RETIRED UINT64_MAX

enum {
    RETIRED_LIMIT = 10000, /* retired experts that waiting keys hold in the list */
};

/* Stored as it is. All zeros is an expert that has always been absent. */
struct expert {
    uint64_t joined, left; /* it belongs to the lineups from `joined` up to, but not, `left` */
    uint64_t waiting;      /* keys whose lineup includes it */

    /* regret.c: totals over the trials that it took part in. */
    uint64_t trials;
    struct running loss, blend_loss;
    double regret; /* summed trial by trial, so that it outlives a huge loss */

    /* guard.c */
    double wildness; /* the recent share of its forecasts that were set aside, and rightly */

    /* spikes.c */
    double usual_gap;    /* a moving median of its distance from the mix */
    double belief;       /* a moving mean of the share of the mix's loss that its calls saved */
    double largest_call; /* the largest gap of a good one */

    /* zeros.c */
    double zeros_cost; /* what its present run of zeros has lost against the others' mean */

    /* rules.c */
    uint64_t rated;       /* trials in the two ratings */
    double long_rating;   /* a moving mean of ln(its error / the blend's) */
    double short_rating;  /* the same, with a shorter memory */
    double gradient_gain; /* the discounted sums of the two gradient rules */
    double poly_gain, poly_squares;
};

/* Arrays that run along the list, and mean nothing between calls. */
struct columns {
    double *given;    /* the trial's forecasts, NaN for an absent expert */
    double *admitted; /* the same, with NaN for a wild one too */
    double *trust;
    double *weights;
    double *spare;
};

struct experts {
    size_t count, capacity;
    struct expert *list; /* in the order of joining */
    struct columns columns;
    uint64_t lineup;       /* the present one */
    double retired_regret; /* the largest of those that have left the list, or NaN */
};

#define EXPERT_MEMORY (sizeof(struct expert) + sizeof(struct columns) / sizeof(double *) * 8)

/* `count` new experts. False without memory; experts_close is safe either way. */
bool experts_open(struct experts *experts, size_t count);
void experts_close(struct experts *experts);

static inline bool expert_is_in(const struct expert *expert, uint64_t lineup)
{
    return expert->joined <= lineup && lineup < expert->left;
}

size_t lineup_size(const struct experts *experts, uint64_t lineup);

/* Copies a row, which need not be aligned, into a column. Those outside the lineup get NaN. */
void experts_spread(const struct experts *experts, uint64_t lineup, const void *row,
                    double *column);

/* The reverse, for the present lineup. */
void experts_gather(const struct experts *experts, const double *column, double *row);

/* Count a key as waiting, and as waiting no more. The second may shorten the list. */
void experts_hold(struct experts *experts, uint64_t lineup);
void experts_release(struct experts *experts, uint64_t lineup);

/* As matlunch_amend. */
enum matlunch_status experts_amend(struct experts *experts, const size_t *retired,
                                   size_t retired_count, size_t added,
                                   struct matlunch_error *error);

/* Whether a list that was read back has possible lineups, with n in the present one. */
bool experts_are_sound(const struct experts *experts, size_t n);

#endif
