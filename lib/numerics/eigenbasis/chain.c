#include "lib/numerics/eigenbasis/chain.h"

#include <stdlib.h>
#include <string.h>

#include "lib/numerics/eigenbasis/far_field.h"

static size_t secular_arrays(size_t n)
{
    return far_field_pays(n) ? 7 : 5;
}

static size_t most_updates(struct chain_plan plan)
{
    return plan.dyads + (plan.tridiagonal ? plan.n - 1 : 0);
}

/* An update takes an entry for each slot that it spans; each level of halving spans all n. */
static size_t pool_entries(struct chain_plan plan)
{
    size_t levels = 0;
    while (plan.tridiagonal && (size_t)1 << levels < plan.n)
        levels++;
    return (plan.dyads + levels) * plan.n;
}

static size_t number_count(struct chain_plan plan)
{
    return secular_arrays(plan.n) * pool_entries(plan) + MOST_LANES;
}

size_t chain_memory(struct chain_plan plan)
{
    return (plan.n + padded(plan.n) + number_count(plan)) * sizeof(double) +
           rank_one_scratch_bytes(plan.n) + far_field_scratch_bytes(plan.n) +
           most_updates(plan) * sizeof(struct rank_one) +
           pool_entries(plan) * sizeof(struct rotation) +
           (pool_entries(plan) + plan.n) * sizeof(uint32_t);
}

bool chain_init(struct chain *chain, struct chain_plan plan, const struct kernels *kernels)
{
    *chain = (struct chain){.n = plan.n, .values = calloc(1, chain_memory(plan))};
    if (!chain->values)
        return false;
    double *zeros = chain->values + plan.n;
    chain->number_pool = zeros + padded(plan.n);
    char *scratch = (char *)(chain->number_pool + number_count(plan));
    char *far_scratch = scratch + rank_one_scratch_bytes(plan.n);
    chain->work = (struct workspace){kernels, zeros, scratch, (double *)far_scratch};
    chain->updates = (struct rank_one *)(far_scratch + far_field_scratch_bytes(plan.n));
    chain->rotation_pool = (struct rotation *)(chain->updates + most_updates(plan));
    chain->slot_pool = (uint32_t *)(chain->rotation_pool + pool_entries(plan));
    chain->order = chain->slot_pool + pool_entries(plan);
    return true;
}

void chain_release(struct chain *chain)
{
    free(chain->values);
}

void chain_start(struct chain *chain, const double *diagonal)
{
    chain->length = chain->used = 0;
    chain->is_graded = false;
    for (size_t i = 0; i < chain->n; i++) {
        chain->values[i] = diagonal[i];
        chain->order[i] = i;
    }
}

/* Adds scale zz', where z is zero outside `count` slots from `first`. */
static bool add_update(struct chain *chain, size_t first, size_t count, double scale, double *z)
{
    double *numbers = chain->number_pool + secular_arrays(chain->n) * chain->used;
    struct rank_one *update = &chain->updates[chain->length++];
    *update = (struct rank_one){
        .rotations = chain->rotation_pool + chain->used,
        .slots = chain->slot_pool + chain->used,
        .secular = {.poles = numbers,
                    .base = numbers + count,
                    .offset = numbers + 2 * count,
                    .z = numbers + 3 * count,
                    .scale = numbers + 4 * count},
    };
    if (far_field_pays(count)) {
        update->secular.pole_blends = numbers + 5 * count;
        update->secular.root_blends = numbers + 6 * count;
    }
    chain->used += count;
    struct diagonal diagonal = {chain->values, chain->order + first, count, false};
    diagonal.is_graded = chain->is_graded =
        chain->is_graded && rank_one_suits_graded(diagonal, scale, z);
    return rank_one_make(update, &chain->work, diagonal, scale, z);
}

bool chain_add(struct chain *chain, double scale, double *z)
{
    return add_update(chain, 0, chain->n, scale, z);
}

static void forward_from(const struct chain *chain, size_t first_update, size_t count, double *rows)
{
    for (size_t k = first_update; k < chain->length; k++)
        rank_one_forward(&chain->updates[k], &chain->work, count, chain->n, rows);
}

void chain_forward(const struct chain *chain, size_t count, double *rows)
{
    forward_from(chain, 0, count, rows);
}

void chain_backward(const struct chain *chain, size_t count, double *rows)
{
    for (size_t k = chain->length; k-- > 0;)
        rank_one_backward(&chain->updates[k], &chain->work, count, chain->n, rows);
}

/* A tridiagonal matrix is its two halves, plus a dyad with two ones that joins them (Cuppen). */
static bool divide(struct chain *chain, const double *beside, size_t first, size_t count, double *z)
{
    if (count == 1)
        return true;
    size_t half = count / 2, middle = first + half, first_update = chain->length;
    double joint = beside[middle - 1];
    chain->values[middle - 1] -= joint;
    chain->values[middle] -= joint;
    if (!divide(chain, beside, first, half, z) || !divide(chain, beside, middle, count - half, z))
        return false;

    uint32_t *order = chain->order + first, *halves = chain->work.scratch;
    memcpy(halves, order, count * sizeof *order);
    merge_slots(chain->values, halves, half, halves + half, count - half, order);
    memset(z + first, 0, count * sizeof *z);
    z[middle - 1] = z[middle] = 1;
    forward_from(chain, first_update, 1, z);
    return add_update(chain, first, count, joint, z);
}

bool chain_start_tridiagonal(struct chain *chain, const double *diagonal, const double *beside,
                             double *z)
{
    chain_start(chain, diagonal);
    return divide(chain, beside, 0, chain->n, z);
}
