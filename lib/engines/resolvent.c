#include "lib/engines/resolvent.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/engines/spectral.h"
#include "lib/numerics/resolvent/resolvent.h"

enum {
    LEAST_DIMENSION = 32 /* below it, the gain is a few microseconds and not worth the memory */
};

/* A learner holds the resolvent cache or the sum's spectrum, never both. */
struct route {
    struct resolvent *resolvent; /* NULL while rounds go to the spectral engine */
    double entropy;              /* of the sum with the dyad last charged */
    uint64_t last_read;          /* the t at which the spectrum was last wanted */
    uint64_t last_gap;           /* and the trials between that and the time before */
};

/* Forgetting would move the shift a at every trial, and the cache's factors are for fixed shifts.
 */
static bool suits_resolvents(const struct matlunch_config *config)
{
    return config->space == MATLUNCH_REAL && config->half_life == 0 && config->n >= LEAST_DIMENSION;
}

/* Resolvents take about this many trials to repay the two rebuilds of a round trip. */
static uint64_t break_even(size_t n)
{
    return n / 48 + 10;
}

static size_t route_memory_bound(const struct rule *rule, const struct matlunch_config *config)
{
    size_t spectral = spectral_engine.memory_bound(rule, config);
    size_t own = suits_resolvents(config)
                     ? sum_entries_memory(config->space, config->n) + resolvent_memory(config->n)
                     : 0;
    return sizeof(struct route) + (own > spectral ? own : spectral);
}

static bool route_open(struct player *player)
{
    struct route *route = player->engine_state = malloc(sizeof *route);
    if (route)
        *route = (struct route){.last_gap = UINT64_MAX};
    return route;
}

static void drop_resolvent(struct player *player)
{
    struct route *route = player->engine_state;
    resolvent_free(route->resolvent);
    route->resolvent = NULL;
}

static void route_close(struct player *player)
{
    if (player->engine_state)
        drop_resolvent(player);
    free(player->engine_state);
}

/* The spectrum stays while reads of it come too often for resolvents to pay, and goes after a
 * read that stood alone or when a read is long overdue. */
static bool spectrum_stays(const struct player *player)
{
    const struct route *route = player->engine_state;
    uint64_t limit = break_even(player->config->n), idle = player->ledger->t - route->last_read;
    return sum_is_diagonalised(player->sum) && idle <= (route->last_gap <= limit ? 2 * limit : 0);
}

static enum matlunch_status route_prepare(struct player *player, bool needs_spectrum)
{
    struct route *route = player->engine_state;
    if (needs_spectrum && player->ledger->t != route->last_read) {
        route->last_gap = player->ledger->t - route->last_read;
        route->last_read = player->ledger->t;
    }
    if (needs_spectrum || !suits_resolvents(player->config) || spectrum_stays(player)) {
        drop_resolvent(player);
        return spectral_engine.prepare(player, needs_spectrum);
    }
    if (!route->resolvent) {
        sum_drop_spectrum(player->sum);
        route->resolvent = resolvent_new(player->config->n, player->rule->prior);
        if (!route->resolvent)
            return MATLUNCH_NO_MEMORY;
    }
    bool is_ready = !resolvent_is_stale(route->resolvent) ||
                    resolvent_refresh(route->resolvent, sum_triangle(player->sum));
    return is_ready ? MATLUNCH_OK : MATLUNCH_NUMERICAL;
}

static enum matlunch_status route_charge(struct player *player, struct round *round,
                                         struct matlunch_error *error)
{
    struct route *route = player->engine_state;
    if (!route->resolvent)
        return spectral_engine.charge(player, round, error);
    size_t n = player->config->n;
    const double *x = round->instance.values;
    if (round->instance.kind == TERM_BASIS) {
        x = memset(player->spare, 0, n * sizeof *x);
        player->spare[round->instance.index] = 1;
    }
    struct weighing weighing = resolvent_weigh(route->resolvent, x);
    round->loss = log(player->ledger->mass + (double)n * player->rule->prior) - weighing.log_along;
    route->entropy = weighing.entropy;
    return refusal_explain(error, isfinite(route->entropy) ? MATLUNCH_OK : MATLUNCH_NUMERICAL);
}

static enum matlunch_status route_add(struct player *player, const struct round *round)
{
    struct route *route = player->engine_state;
    if (!route->resolvent)
        return spectral_engine.add(player, round);
    resolvent_add(route->resolvent);
    sum_accumulate(player->sum, round->keep, &round->increment);
    return MATLUNCH_OK;
}

static void route_update_ledger(struct player *player, const struct round *round)
{
    const struct route *route = player->engine_state;
    if (route->resolvent)
        player->ledger->best_loss = fmax(route->entropy, 0);
    else
        spectral_engine.update_ledger(player, round);
}

const struct engine resolvent_engine = {
    .memory_bound = route_memory_bound,
    .work_bound = spectral_work_bound,
    .open = route_open,
    .close = route_close,
    .drop_caches = drop_resolvent,
    .prepare = route_prepare,
    .charge = route_charge,
    .add = route_add,
    .update_ledger = route_update_ledger,
};
