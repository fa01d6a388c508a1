#include "daemon/net/local_users.h"

#include "daemon/net/address.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <pwd.h>
#include <string.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOPBACK_INTERFACE = 1, /* in every network namespace */
    REMEMBERED_USERS = 64,
    REMEMBERED_SECONDS = 5,
};

/* ---- The peer's user. Each returns 0, or an errno. ---- */

static void describe_end(const struct address *address, __be16 *port, __be32 host[static 4])
{
    if (address->any.sa_family == AF_INET) {
        *port = address->v4.sin_port;
        host[0] = address->v4.sin_addr.s_addr;
    } else {
        *port = address->v6.sin6_port;
        memcpy(host, &address->v6.sin6_addr, sizeof address->v6.sin6_addr);
    }
}

/* The kernel answers while `send` runs, so this never waits. */
static int look_up_socket(const struct inet_diag_req_v2 *wanted, struct inet_diag_msg *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0}, *wanted};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};

    int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (netlink < 0)
        return errno;
    int error = 0;
    if (send(netlink, &question, sizeof question, 0) < 0 ||
        recv(netlink, &answer, sizeof answer, MSG_DONTWAIT) < 0)
        error = errno;
    else if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        error = ENOENT;
    close(netlink);
    *found = answer.body;
    return error;
}

static int find_tcp_peer(int descriptor, const struct address *ours, uid_t *user)
{
    struct address theirs = {0};
    if (getpeername(descriptor, &theirs.any, &(socklen_t){sizeof theirs}) != 0)
        return errno;
    struct inet_diag_req_v2 wanted = {
        .sdiag_family = (uint8_t)theirs.any.sa_family,
        .sdiag_protocol = IPPROTO_TCP,
        .id = {.idiag_if = LOOPBACK_INTERFACE,
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    describe_end(&theirs, &wanted.id.idiag_sport, wanted.id.idiag_src);
    describe_end(ours, &wanted.id.idiag_dport, wanted.id.idiag_dst);

    struct inet_diag_msg found = {0};
    int error = look_up_socket(&wanted, &found);
    if (error)
        return error;
    /* A socket that has closed reads as root's, with inode 0. For one that has gone altogether,
     * the kernel gives any listener on the same port, which has no destination. */
    if (found.idiag_inode == 0 || found.id.idiag_dport != wanted.id.idiag_dport)
        return ENOTCONN;
    *user = found.idiag_uid;
    return 0;
}

static int find_unix_peer(int descriptor, uid_t *user)
{
    struct ucred peer;
    if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return errno;
    *user = peer.uid;
    return 0;
}

/* ---- The group ---- */

static bool look_up_membership(uid_t user, gid_t group)
{
    static gid_t groups[NGROUPS_MAX];
    char text[16 << 10];
    struct passwd entry, *found = NULL;
    int count = NGROUPS_MAX;
    if (getpwuid_r(user, &entry, text, sizeof text, &found) != 0 || !found ||
        getgrouplist(entry.pw_name, entry.pw_gid, groups, &count) < 0)
        return false;
    for (int i = 0; i < count; i++)
        if (groups[i] == group)
            return true;
    return false;
}

/* A look-up may ask a directory server while the loop waits, so answers are kept for a while. */
static bool is_member(uid_t user, gid_t group)
{
    static struct membership {
        uid_t user;
        bool is_member;
        time_t since;
    } known[REMEMBERED_USERS];
    struct membership *entry = &known[user % REMEMBERED_USERS];
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (entry->user != user || now.tv_sec - entry->since >= REMEMBERED_SECONDS)
        *entry = (struct membership){user, look_up_membership(user, group), now.tv_sec};
    return entry->is_member;
}

bool local_users_admit(const struct local_users *users, int descriptor, struct fault *fault)
{
    union {
        struct address inet;
        struct sockaddr_un local;
    } ours = {.local = {0}};
    getsockname(descriptor, &ours.inet.any, &(socklen_t){sizeof ours});
    bool is_unix = ours.local.sun_family == AF_UNIX;
    if (is_unix && ours.local.sun_path[0]) /* an abstract name has no file, and so no mode */
        return true;

    uid_t user = (uid_t)-1;
    int error =
        is_unix ? find_unix_peer(descriptor, &user) : find_tcp_peer(descriptor, &ours.inet, &user);
    if (error)
        return refuse(fault, FAULT_UNAUTHORIZED,
                      "the daemon cannot find which local user this connection belongs to (%s); "
                      "start it with --token-file, or connect through its --socket",
                      strerror(error));
    if (user == 0 || user == geteuid() || (users->group_name && is_member(user, users->group)))
        return true;
    if (users->group_name)
        return refuse(fault, FAULT_UNAUTHORIZED,
                      "user %u is not in the group %s, which this daemon serves; root can add you "
                      "with: usermod -aG %s YOUR_NAME",
                      user, users->group_name, users->group_name);
    return refuse(fault, FAULT_UNAUTHORIZED,
                  "this daemon serves only its own user (%u) and root, and you are user %u; start "
                  "it with --group NAME or --token-file, or run your own on another --port",
                  geteuid(), user);
}
