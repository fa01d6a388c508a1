#include "lib/monitor/episodes.h"

#include <math.h>
#include <string.h>

_Static_assert(sizeof(struct matlunch_episode) == 56, "episodes are stored as they are");

const struct matlunch_episode *episodes_current(const struct episodes *episodes)
{
    bool goes_on = episodes->count && !episodes->list[episodes->count - 1].end;
    return goes_on ? &episodes->list[episodes->count - 1] : NULL;
}

void episodes_extend(struct episodes *episodes, const struct matlunch_episode *trial)
{
    const struct matlunch_episode *current = episodes_current(episodes);
    if (!current) {
        if (episodes->count == MATLUNCH_EPISODE_LIMIT)
            memmove(episodes->list, episodes->list + 1, --episodes->count * sizeof *trial);
        episodes->list[episodes->count++] = *trial;
    } else if (trial->peak > current->peak) {
        struct matlunch_episode higher = *trial;
        higher.start = current->start;
        episodes->list[episodes->count - 1] = higher;
    }
}

void episodes_close(struct episodes *episodes, uint64_t t)
{
    if (episodes_current(episodes))
        episodes->list[episodes->count - 1].end = t;
}

static bool has_sound_suspects(const struct matlunch_episode *episode, size_t n)
{
    if (episode->suspect_count > sizeof episode->suspects / sizeof *episode->suspects)
        return false;
    for (size_t i = 0; i < episode->suspect_count; i++)
        if (episode->suspects[i] >= n)
            return false;
    return true;
}

bool episodes_are_sound(const struct episodes *episodes, size_t n, uint64_t t)
{
    if (episodes->count > MATLUNCH_EPISODE_LIMIT)
        return false;
    uint64_t after = 0;
    for (size_t i = 0; i < episodes->count; i++) {
        const struct matlunch_episode *episode = &episodes->list[i];
        uint64_t end = episode->end ? episode->end : t;
        if (episode->start <= after || end < episode->start || end > t ||
            !isfinite(episode->peak) || !has_sound_suspects(episode, n))
            return false;
        after = end;
    }
    return true;
}
