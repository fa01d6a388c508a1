#include "daemon/supervisor.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum {
    PINGS_A_PERIOD = 3
};

bool supervisor_has_sockets(void)
{
    return sd_listen_fds(false) > 0;
}

bool supervisor_adopt_sockets(struct listeners *listeners)
{
    int count = sd_listen_fds(false);
    for (int i = 0; i < count; i++)
        if (!listen_on_inherited(listeners, SD_LISTEN_FDS_START + i))
            return false;
    return true;
}

const char *supervisor_token_file(void)
{
    static char path[PATH_MAX];
    const char *directory = getenv("CREDENTIALS_DIRECTORY");
    if (!directory)
        return NULL;
    snprintf(path, sizeof path, "%s/matlunch.token", directory);
    /* One that exists but cannot be read must stop the start, not leave the door open. */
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
