#include "lib/blend/experts.h"

#include "lib/base/learner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool experts_open(struct experts *experts, size_t count)
{
    struct expert *list = calloc(count, EXPERT_MEMORY);
    *experts = (struct experts){count, count, list, .retired_regret = NAN};
    if (!list)
        return false;
    double *room = (double *)(list + count);
    experts->columns =
        (struct columns){room, room + count, room + 2 * count, room + 3 * count, room + 4 * count};
    for (size_t i = 0; i < count; i++)
        list[i].left = NOT_RETIRED;
    return true;
}

void experts_close(struct experts *experts)
{
    free(experts->list);
}

size_t lineup_size(const struct experts *experts, uint64_t lineup)
{
    size_t size = 0;
    for (size_t i = 0; i < experts->count; i++)
        size += expert_is_in(&experts->list[i], lineup);
    return size;
}

void experts_spread(const struct experts *experts, uint64_t lineup, const void *row, double *column)
{
    const char *next = row;
    for (size_t i = 0; i < experts->count; i++) {
        column[i] = NAN;
        if (expert_is_in(&experts->list[i], lineup)) {
            memcpy(&column[i], next, sizeof(double));
            next += sizeof(double);
        }
    }
}

void experts_gather(const struct experts *experts, const double *column, double *row)
{
    for (size_t i = 0; i < experts->count; i++)
        if (experts->list[i].left == NOT_RETIRED)
            *row++ = column[i];
}

void experts_hold(struct experts *experts, uint64_t lineup)
{
    for (size_t i = 0; i < experts->count; i++)
        experts->list[i].waiting += expert_is_in(&experts->list[i], lineup);
}

/* Takes out the retired experts that no key waits on. Their regrets are final. */
static void remove_finished(struct experts *experts)
{
    size_t kept = 0;
    for (size_t i = 0; i < experts->count; i++) {
        const struct expert *expert = &experts->list[i];
        if (expert->left == NOT_RETIRED || expert->waiting)
            experts->list[kept++] = *expert;
        else if (expert->trials)
            experts->retired_regret = fmax(experts->retired_regret, expert->regret);
    }
    experts->count = kept;
}

void experts_release(struct experts *experts, uint64_t lineup)
{
    for (size_t i = 0; i < experts->count; i++)
        experts->list[i].waiting -= expert_is_in(&experts->list[i], lineup);
    if (lineup != experts->lineup)
        remove_finished(experts);
}

/* Sets `column` to 1 for the experts at these indexes of the present lineup. */
static enum matlunch_status mark_retired(const struct experts *experts, size_t n,
                                         const size_t *retired, size_t count, double *column,
                                         struct matlunch_error *error)
{
    double *row = memset(experts->columns.spare, 0, n * sizeof *row);
    for (size_t i = 0; i < count; i++) {
        if (retired[i] >= n)
            return REFUSE(error, MATLUNCH_INVALID,
                          "there is no expert %zu to retire; they run from 0 to %zu", retired[i],
                          n - 1);
        if (row[retired[i]] == 1)
            return REFUSE(error, MATLUNCH_INVALID, "retire names expert %zu twice", retired[i]);
        row[retired[i]] = 1;
    }
    experts_spread(experts, experts->lineup, row, column);
    return MATLUNCH_OK;
}

enum matlunch_status experts_amend(struct experts *experts, const size_t *retired,
                                   size_t retired_count, size_t added, struct matlunch_error *error)
{
    size_t n = lineup_size(experts, experts->lineup);
    double *leaving = experts->columns.given;
    enum matlunch_status status = mark_retired(experts, n, retired, retired_count, leaving, error);
    if (status)
        return status;
    if (retired_count == n && !added)
        return REFUSE(error, MATLUNCH_INVALID, "that would retire every expert; keep or add one");
    if (added > CLASSICAL_DIMENSION_LIMIT - (n - retired_count))
        return REFUSE(error, MATLUNCH_TOO_LARGE, "the limit is %d experts",
                      CLASSICAL_DIMENSION_LIMIT);
    size_t held = experts->count - n;
    for (size_t i = 0; i < experts->count; i++)
        held += leaving[i] == 1 && experts->list[i].waiting;
    if (held > RETIRED_LIMIT)
        return REFUSE(error, MATLUNCH_TOO_LARGE,
                      "waiting keys may include up to %d retired experts; observe or drop the "
                      "oldest keys first",
                      RETIRED_LIMIT);
    if (experts->lineup == TRIAL_LIMIT)
        return REFUSE(error, MATLUNCH_TOO_LARGE, "the limit is 2^53 amendments");

    struct experts next;
    if (!experts_open(&next, n - retired_count + held + added))
        return refusal_explain(error, MATLUNCH_NO_MEMORY);
    next.lineup = experts->lineup + 1;
    for (size_t i = 0; i < experts->count; i++)
        if (leaving[i] == 1)
            experts->list[i].left = next.lineup;
    remove_finished(experts);
    next.retired_regret = experts->retired_regret;
    memcpy(next.list, experts->list, experts->count * sizeof *next.list);
    for (size_t i = experts->count; i < next.count; i++)
        next.list[i].joined = next.lineup;
    experts_close(experts);
    *experts = next;
    return MATLUNCH_OK;
}

bool experts_are_sound(const struct experts *experts, size_t n)
{
    for (size_t i = 0; i < experts->count; i++) {
        const struct expert *expert = &experts->list[i];
        bool is_held =
            expert->joined < expert->left && expert->left <= experts->lineup && expert->waiting;
        if (expert->left == NOT_RETIRED ? expert->joined > experts->lineup : !is_held)
            return false;
    }
    return experts->lineup <= TRIAL_LIMIT && lineup_size(experts, experts->lineup) == n;
}
