/* Which users of this machine are served when there is no token: the daemon's own, root, and the
 * members of one group. Only the loop's thread may call these. */
#ifndef NET_LOCAL_USERS_H
#define NET_LOCAL_USERS_H

#include "protocol/fault.h"

#include <sys/types.h>

struct local_users {
    const char *group_name; /* NULL without --group */
    gid_t group;
};

/* Whether the peer of this connected socket is one of them. If not, the fault says what to do. A
 * Unix socket with a path admits everyone, since its file mode has decided already. */
bool local_users_admit(const struct local_users *users, int descriptor, struct fault *fault);

#endif
