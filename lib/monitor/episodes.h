/* The last alarms. */
#ifndef MONITOR_EPISODES_H
#define MONITOR_EPISODES_H

#include "lib/matlunch.h"

/* Saved byte for byte. */
struct episodes {
    uint64_t count;
    struct matlunch_episode list[MATLUNCH_EPISODE_LIMIT]; /* oldest first */
};

/* The one that goes on, or NULL. */
const struct matlunch_episode *episodes_current(const struct episodes *episodes);

/* Notes a trial in alarm, given as an episode that starts there. An episode keeps the suspects of
 * its peak. */
void episodes_extend(struct episodes *episodes, const struct matlunch_episode *trial);

/* Ends the current one, if there is one, at trial t. */
void episodes_close(struct episodes *episodes, uint64_t t);

bool episodes_are_sound(const struct episodes *episodes, size_t n, uint64_t t);

#endif
