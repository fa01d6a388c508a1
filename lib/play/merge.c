/* Merging. With d the difference of the means, the scatter of all the rows is
 * C1 + C2 + dd' N1 N2/(N1 + N2), and their mean is m1 + d N2/(N1 + N2). */
#include "lib/play/pair.h"
#include "lib/play/saving.h"
#include "lib/stages/centre.h"
#include "lib/stages/outliers.h"
#include "lib/stages/stages.h"

#include <cblas.h>
#include <math.h>

static struct running add_totals(struct running total, struct running other, double factor)
{
    running_add(&total, 1, factor * other.value);
    running_add(&total, 1, factor * other.residue);
    return total;
}

/* The other's losses cannot be charged again in this scale, so they grow as its variance does. */
static struct ledger add_ledgers(const struct pair *pair)
{
    const struct ledger *own = pair->player->ledger, *other = pair->other->ledger;
    return (struct ledger){
        .t = own->t + other->t,
        .mass = own->mass + other->mass,
        .total_loss = add_totals(own->total_loss, other->total_loss, pair->growth),
        .linear_loss = add_totals(own->linear_loss, other->linear_loss, pair->growth),
        .gap = add_totals(own->gap, other->gap, pair->growth),
        .bound = NAN,
    };
}

/* Learned whole, the other's first row would have been about the shift away from the mean. */
static double merged_reach(struct pair *pair)
{
    double reach = fmax(outliers_reach(pair->player), pair->stretch * outliers_reach(pair->other));
    if (pair->player->ledger->t && pair->other->ledger->t)
        reach = fmax(reach, cblas_dnrm2((int)pair->player->config->n, pair->shift, 1));
    return fmin(reach, TOTAL_LIMIT);
}

/* Turns the pair's sum into the increment, and its shift into the merged mean. */
static void combine(struct pair *pair, double mass)
{
    const double *mean = centre_mean(pair->player);
    if (!mean)
        return;
    size_t n = pair->player->config->n;
    double share = mass > 0 ? pair->other->ledger->mass / mass : 0;
    double weight = pair->player->ledger->mass * share;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            pair->sum[i * n + j] += weight * (pair->shift[i] * pair->shift[j]);
    for (size_t i = 0; i < n; i++)
        pair->shift[i] = mean[i] + share * pair->shift[i];
}

/* Whether the merged state is within the limits that loading it will apply. */
static bool is_within_limits(const struct pair *pair, const struct ledger *merged)
{
    const struct matlunch_config *config = pair->player->config;
    double own =
        values_peak(sum_triangle(pair->player->sum), sum_packed_length(config->space, config->n));
    return ledger_is_sound(merged, config->half_life > 0, true) &&
           own + values_peak(pair->sum, matrix_length(config)) <=
               player_entry_limit(pair->player, merged->t) &&
           centre_stage.is_sound(pair->player, (const char *)pair->shift, config->n);
}

static enum matlunch_status merge(struct pair *pair, struct matlunch_error *error)
{
    struct player *player = pair->player;
    const struct engine *engine = player->rule->engine;
    if (player->rule != pair->other->rule)
        return REFUSE(error, MATLUNCH_INVALID,
                      "cannot merge: the learner is %s here and %s in the other session",
                      player->config->learner, pair->other->config->learner);
    if (player->config->half_life != pair->other->config->half_life)
        return REFUSE(error, MATLUNCH_INVALID,
                      "cannot merge: the two sessions differ in half_life");
    struct ledger merged = add_ledgers(pair);
    bool is_centred = centre_mean(player);
    double reach = is_centred ? merged_reach(pair) : 0;
    combine(pair, merged.mass);
    if (!is_within_limits(pair, &merged))
        return REFUSE(error, MATLUNCH_INVALID,
                      "cannot merge: the other session's trials are larger than this session's "
                      "settings allow");

    struct round round = {
        .rows = 1,
        .keep = 1,
        .needs_spectrum = true,
        .increment = {.kind = TERM_MATRIX, .scale = 1, .values = pair->sum},
    };
    enum matlunch_status status = engine->prepare(player, true);
    if (!status)
        status = engine->add(player, &round);
    if (status)
        return refusal_explain(error, status);
    *player->ledger = merged;
    engine->update_ledger(player, &round);
    player->ledger->gap = merged.gap; /* no loss was charged, so the rule adds nothing to it */
    player->has_weights = false;
    stages_drop_caches(player);
    if (is_centred) {
        stage_write(player, STAGE_CENTRE, pair->shift);
        stage_write(player, STAGE_OUTLIERS, &reach);
    }
    return MATLUNCH_OK;
}

enum matlunch_status matlunch_merge(struct matlunch *learner, struct matlunch *other,
                                    const size_t *order, struct matlunch_error *error)
{
    struct pair pair;
    enum matlunch_status status = pair_open(&pair, "merge", learner, other, order, error);
    if (!status)
        status = merge(&pair, error);
    pair_close(&pair);
    history_note(&learner->history, &learner->ledger);
    return status;
}
