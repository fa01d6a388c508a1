#ifndef STORE_STATE_DIR_H
#define STORE_STATE_DIR_H

/* Makes the directory if need be, and takes the lock that keeps other daemons out of it. Returns a
 * descriptor that holds the lock until it is closed, or logs the cause and returns -1. */
int state_dir_claim(const char *directory);

#endif
