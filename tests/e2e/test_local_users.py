"""Without a token, the daemon serves its own user, root and one group."""
import grp
import json
import os
import pwd
import signal
import socket
import stat
import struct
import subprocess
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from support.daemon import wait_for
from support.web import Web
from support.wire import request

NOBODY = pwd.getpwnam("nobody")
NOBODYS_GROUP = grp.getgrgid(NOBODY.pw_gid).gr_name
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@contextmanager
def acting_as(user):
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


def connect(port, host="127.0.0.1", user=None):
    with acting_as(user) if user else nullcontext():
        peer = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    peer.settimeout(30)
    peer.connect((host, port))
    return peer


def ask_for_list(peer):
    with peer, peer.makefile("rb") as replies:
        peer.sendall(request("list"))
        return json.loads(replies.readline())


def has_ipv6():
    path = Path("/proc/net/if_inet6")
    return path.exists() and " lo" in path.read_text()


@pytest.mark.parametrize("listening, calling", [
    ("127.0.0.1", "127.0.0.1"), ("127.0.0.2", "127.0.0.2"), ("::1", "::1"),
    ("127.0.0.1", "::ffff:127.0.0.1"), ("::ffff:127.0.0.1", "127.0.0.1")])
def test_the_user_is_found_on_every_kind_of_loopback(start_daemon, listening, calling):
    if ":" in listening + calling and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    daemon = start_daemon("--host", listening)
    assert ask_for_list(connect(daemon.port, calling))["ok"]
    if os.geteuid() == 0:
        error = ask_for_list(connect(daemon.port, calling, NOBODY.pw_uid))["error"]
        assert error["code"] == "unauthorized" and "--group" in error["message"]


def test_a_peer_that_has_only_finished_sending_is_served(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    with connect(daemon.port) as peer:
        peer.sendall(request("list"))
        peer.shutdown(socket.SHUT_WR)
        daemon.process.send_signal(signal.SIGCONT)
        assert json.loads(peer.recv(999))["ok"]


@pytest.mark.parametrize("resets", [False, True])
def test_a_peer_that_has_closed_belongs_to_no_one(daemon, wire, resets):
    wire.ask("open", session="s", learner="kt", n=2)
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    with connect(daemon.port) as peer:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
        peer.sendall(request("delete", session="s"))
    daemon.process.send_signal(signal.SIGCONT)
    for _ in range(3):
        assert len(ask_for_list(connect(daemon.port))["sessions"]) == 1


@needs_root
def test_a_group_admits_its_members_alone(start_daemon):
    daemon = start_daemon("--group", NOBODYS_GROUP)
    assert ask_for_list(connect(daemon.port, user=NOBODY.pw_uid))["ok"]
    # The second has no account, and shares nobody's place among the remembered answers.
    for stranger in pwd.getpwnam("daemon").pw_uid, NOBODY.pw_uid + 64_000:
        error = ask_for_list(connect(daemon.port, user=stranger))["error"]
        assert error["code"] == "unauthorized" and f"-aG {NOBODYS_GROUP}" in error["message"]


@needs_root
def test_a_token_admits_any_user(start_daemon, tmp_path):
    (tmp_path / "token").write_text("a token of some length")
    daemon = start_daemon("--token-file", tmp_path / "token")
    with acting_as(NOBODY.pw_uid), daemon.connect() as wire:
        wire.ask("auth", token="a token of some length")


@needs_root
def test_another_user_gets_health_and_metrics_and_no_data(start_daemon):
    web = Web(start_daemon("--http-port", 0))
    web.fetch("/")
    with acting_as(NOBODY.pw_uid):
        assert web.fetch("/healthz").status == web.fetch("/metrics").status == 200
        for path in "/", "/api/list", "/api/stats?session=s", "/api/picture?session=s":
            response = web.fetch(path)
            assert response.status == 403 and response.text.startswith("unauthorized: ")


@needs_root
def test_strangers_do_not_use_up_the_connections(start_daemon):
    daemon = start_daemon("--max-connections", 2)
    strangers = [connect(daemon.port, user=NOBODY.pw_uid) for _ in range(50)]
    assert ask_for_list(connect(daemon.port))["ok"]
    for stranger in strangers:
        stranger.close()


def test_the_unix_socket_is_the_groups_too(start_daemon):
    group = grp.getgrgid(NOBODY.pw_gid if os.geteuid() == 0 else os.getegid())
    with tempfile.TemporaryDirectory() as folder:
        start_daemon("--socket", f"{folder}/socket", "--group", group.gr_name)
        status = os.stat(f"{folder}/socket")
    assert (stat.S_IMODE(status.st_mode), status.st_gid) == (0o660, group.gr_gid)


@needs_root
def test_an_inherited_abstract_socket_has_no_mode_to_go_by(make_daemon):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("")  # the kernel picks an abstract name
        listener.listen()
        daemon = make_daemon()
        script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" 3<&0 </dev/null'
        with open(daemon.folder / "log", "wb") as log:
            daemon.process = subprocess.Popen(["sh", "-c", script, daemon.program], env=daemon.env,
                                              stdin=listener, stderr=log)
        wait_for(lambda: "listening on @" in daemon.log, "the daemon to listen")
        for user, is_served in (0, True), (NOBODY.pw_uid, False):
            with acting_as(user):
                peer = socket.socket(socket.AF_UNIX)
                peer.connect(listener.getsockname())
            assert ask_for_list(peer)["ok"] == is_served
