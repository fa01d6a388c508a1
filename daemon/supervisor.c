#include "daemon/supervisor.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum {
    PINGS_A_PERIOD = 3
};

int supervisor_socket(enum socket_use use, size_t index)
{
    char **names = NULL;
    int count = sd_listen_fds_with_names(false, &names), found = -1;
    size_t seen = 0;
    for (int i = 0; i < count; i++) {
        if ((strcmp(names[i], "http") == 0) == (use == SOCKET_FOR_HTTP) && seen++ == index)
            found = SD_LISTEN_FDS_START + i;
        free(names[i]);
    }
    free(names);
    return found;
}

const char *supervisor_token_file(void)
{
    static char path[PATH_MAX];
    const char *directory = getenv("CREDENTIALS_DIRECTORY");
    if (!directory)
        return NULL;
    snprintf(path, sizeof path, "%s/matlunch.token", directory);
    /* One that exists but cannot be read must stop the start, and not count as no token. */
    return access(path, F_OK) != 0 && errno == ENOENT ? NULL : path;
}

static void feed_watchdog(uv_timer_t *watchdog)
{
    (void)watchdog;
    sd_notify(false, "WATCHDOG=1");
}

void supervisor_tell_ready(uv_loop_t *loop, uv_timer_t *watchdog)
{
    sd_notify(false, "READY=1");
    uint64_t microseconds;
    if (sd_watchdog_enabled(false, &microseconds) <= 0)
        return;
    uv_timer_init(loop, watchdog);
    uv_timer_start(watchdog, feed_watchdog, 0, microseconds / 1000 / PINGS_A_PERIOD + 1);
    uv_unref((uv_handle_t *)watchdog);
}

void supervisor_tell_stopping(void)
{
    sd_notify(false, "STOPPING=1");
}
