/* Preloaded into the daemon, this stands between SQLite and the disk. Files in the folder
 * $FAULTY_DISK are its switches; tests/support/disk.py works them. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct path {
    char text[PATH_MAX];
};

static struct path path_to(const char *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", getenv("FAULTY_DISK"), folder, name);
    return path;
}

static bool is_on(const char *name)
{
    return access(path_to("", name).text, F_OK) == 0;
}

/* The file's size is the number of calls to let through first. */
static bool is_due(const char *name)
{
    struct path path = path_to("", name);
    struct stat status;
    if (stat(path.text, &status) != 0)
        return false;
    return status.st_size == 0 || truncate(path.text, status.st_size - 1) != 0;
}

/* Keeps what a power cut would leave of this file. */
static void copy_synced(int descriptor)
{
    char link[32], target[PATH_MAX] = "";
    struct stat status;
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        readlink(link, target, sizeof target - 1) < 0)
        return;
    struct path partial = path_to("", "partial");
    int copy = open(partial.text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (sendfile(copy, descriptor, &(off_t){0}, (size_t)status.st_size) != status.st_size ||
        close(copy) != 0 || rename(partial.text, path_to("synced/", basename(target)).text) != 0)
        abort();
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    if (!is_due("fail-write"))
        return syscall(SYS_pwrite64, fd, buf, n, offset);
    errno = ENOSPC;
    return -1;
}

int fdatasync(int fildes)
{
    if (is_due("die"))
        raise(SIGKILL);
    for (; is_on("hold-sync"); usleep(1000))
        mkdir(path_to("", "holding").text, 0700);
    if (is_due("fail-sync")) {
        errno = EIO;
        return -1;
    }
    if (is_on("synced"))
        copy_synced(fildes);
    return (int)syscall(SYS_fdatasync, fildes);
}

int fsync(int fd)
{
    return fdatasync(fd);
}
