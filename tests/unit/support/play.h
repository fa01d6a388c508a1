/* Short ways to drive a learner through the public interface. A refusal fails the test. */
#ifndef SUPPORT_PLAY_H
#define SUPPORT_PLAY_H

#include "lib/matlunch.h"

/* play_new((struct matlunch_config){...}), with less to type. */
#define NEW_LEARNER(...) play_new((struct matlunch_config){.learner = __VA_ARGS__})

struct matlunch *play_new(struct matlunch_config config);

/* The values are taken to be in the learner's own space. */
struct matlunch_trial play_trial(const struct matlunch *learner, enum matlunch_trial_kind kind,
                                 const double *values);

struct matlunch_report play(struct matlunch *learner, struct matlunch_trial trial);
struct matlunch_report play_x(struct matlunch *learner, const double *x);
struct matlunch_report play_loss(struct matlunch *learner, const double *loss);
struct matlunch_report play_outcome(struct matlunch *learner, size_t outcome);
struct matlunch_report play_labelled(struct matlunch *learner, const double *x, double y);

/* One field of the current prediction. */
void play_read(struct matlunch *learner, enum matlunch_field field, double *values);

/* The saved state, of matlunch_state_size bytes. Release it with free. */
char *play_save(struct matlunch *learner);

/* A second learner, loaded from the first one's saved state. */
struct matlunch *play_reload(struct matlunch *learner);

/* The update is refused with this status and a message that holds `words`, and leaves the saved
 * state as it was. */
void play_refused(struct matlunch *learner, struct matlunch_trial trial,
                  enum matlunch_status status, const char *words);

#endif
