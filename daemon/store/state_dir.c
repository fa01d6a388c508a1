#include "daemon/store/state_dir.h"

#include "daemon/runtime/log.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Like mkdir -p, and syncs each new entry so that a power cut cannot take the directory away. */
static bool make_directory(const char *path)
{
    if (access(path, F_OK) == 0)
        return true;
    if (errno != ENOENT)
        return false;

    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    if (strcmp(parent, path) == 0 || !make_directory(parent))
        return false;
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return false;
    int descriptor = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool is_synced = fsync(descriptor) == 0;
    close(descriptor);
    return is_synced;
}

/* The lock is on a file of its own: closing any descriptor of the database drops SQLite's locks. */
int state_dir_claim(const char *directory)
{
    char path[PATH_MAX];
    int lock = -1;
    if (snprintf(path, sizeof path, "%s/lock", directory) >= (int)sizeof path)
        errno = ENAMETOOLONG;
    else if (make_directory(directory))
        lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        return lock;
    if (errno == EWOULDBLOCK)
        log_error("another matlunchd is using the state directory %s; stop it, or give this one "
                  "another --state-dir",
                  directory);
    else
        log_error("cannot use the state directory %s: %s; choose a writable one with --state-dir, "
                  "or store nothing with --ephemeral",
                  directory, strerror(errno));
    if (lock >= 0)
        close(lock);
    return -1;
}
