"""What systemd relies on, played by its own tools and by sockets that stand in for it."""
import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from support.daemon import BUILD, ROOT, Daemon, wait_for
from support.web import Web
from support.wire import Connection, binary_request

TOKEN = "a-token-of-some-length"
UNIT = (ROOT / "systemd/matlunchd.service.in").read_text()
# Moves standard input to where systemd puts the first socket.
HAND_OVER = ["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh"]


@pytest.fixture
def short_path():
    """A folder in which a socket's path is short enough."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def launch(tmp_path):
    """Starts a daemon as the unit does: with no --port, and with $STATE_DIRECTORY."""
    with contextlib.ExitStack() as stack:
        def start(wrapper, *flags, inherited=subprocess.DEVNULL, **env):
            daemon = Daemon(tmp_path)
            with open(tmp_path / "log", "wb") as log:
                daemon.process = subprocess.Popen(
                    [*wrapper, BUILD / "matlunchd", *flags], stdin=inherited, stderr=log,
                    env={**daemon.env, "STATE_DIRECTORY": tmp_path / "state", **env})
            stack.callback(daemon.kill)
            return daemon
        yield start


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture
def manager(short_path):
    """The socket on which the service manager hears from the daemon."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(str(short_path / "notify"))
        receiver.settimeout(30)
        yield receiver


def unheard(manager):
    manager.setblocking(False)
    messages = []
    with contextlib.suppress(BlockingIOError):
        while True:
            messages.append(manager.recv(256))
    manager.settimeout(30)
    return messages


def refusal(daemon):
    assert daemon.process.wait(30) == 1, daemon.log
    assert "listening on" not in daemon.log
    return daemon.log


def test_activation_serves_the_given_sockets_and_opens_no_other(launch, short_path, tmp_path):
    path = short_path / "socket"
    passed = ["STATE_DIRECTORY", *(name for name in os.environ if name.startswith("OPENBLAS_"))]
    with socket.socket() as placeholder:
        placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        placeholder.bind(("127.0.0.1", 0))
        port = placeholder.getsockname()[1]
        daemon = launch(["systemd-socket-activate", "-l", f"127.0.0.1:{port}", "-l", path,
                         *(f"--setenv={name}" for name in passed)])
        wait_for(lambda: daemon.log.count("Listening on") == 2, "the sockets")

    with Connection(port) as tcp, Connection(path) as local:
        tcp.ask("open", session="s", learner="kt", n=2)
        assert local.ask("update", session="s", x=[1, 0])["loss"] == pytest.approx(np.log(2))
    daemon.stop()
    addresses = re.findall("matlunchd: listening on (.*)", daemon.log)
    assert addresses == [f"127.0.0.1:{port}", str(path)]
    assert path.is_socket(), "an inherited socket belongs to the manager"
    assert (tmp_path / "state/sessions.db").exists()


def test_a_client_that_arrives_during_a_restart_is_answered(launch, listener):
    port = listener.getsockname()[1]
    daemon = launch(HAND_OVER, inherited=listener)
    with Connection(port) as wire:
        wire.ask("open", session="s", learner="kt", n=2)
        wire.ask("update", session="s", x=[1, 0])
    daemon.stop()
    with Connection(port) as wire:
        wire.send(b'{"op":"predict","session":"s"}\n')
        daemon = launch(HAND_OVER, inherited=listener)
        assert wire.receive()["t"] == 1
    daemon.stop()


def test_a_port_asked_for_is_opened_beside_an_inherited_one(launch, listener):
    daemon = launch(HAND_OVER, "--port", "0", inherited=listener)
    wait_for(lambda: daemon.log.count("listening on") == 2, "both ports")
    for port in re.findall(r"listening on \S+:(\d+)", daemon.log):
        with Connection(int(port)) as wire:
            wire.ask("ping")
    daemon.stop()


def test_sockets_meant_for_another_process_are_ignored(start_daemon):
    daemon = start_daemon(env={"LISTEN_PID": "1", "LISTEN_FDS": "1"})
    assert daemon.log.count("listening on") == 1


@pytest.mark.parametrize("family, host", [(socket.AF_INET, "0.0.0.0"), (socket.AF_INET6, "::")])
def test_an_inherited_socket_beyond_loopback_needs_a_token(launch, tmp_path, family, host):
    """The socket never listens, so no other machine could connect even if this failed."""
    with contextlib.ExitStack() as stack:
        try:
            bound = stack.enter_context(socket.socket(family))
            bound.bind((host, 0))
        except OSError:
            pytest.skip(f"this machine cannot bind {host}")
        assert "needs a token" in refusal(launch(HAND_OVER, inherited=bound))
        (tmp_path / "matlunch.token").write_text(TOKEN)
        with_token = launch(HAND_OVER, inherited=bound, CREDENTIALS_DIRECTORY=tmp_path)
        assert "not a listening stream" in refusal(with_token)


def test_the_wrong_kind_of_socket_says_what_to_do(launch, manager):
    assert "ListenStream=" in refusal(launch(HAND_OVER, inherited=manager))
    assert "neither a TCP nor a Unix socket" in refusal(launch(HAND_OVER))


def test_the_token_credential_is_optional_but_never_ignored(make_daemon, tmp_path):
    daemon = make_daemon(env={"CREDENTIALS_DIRECTORY": str(tmp_path)})
    with daemon.start().connect() as wire:
        wire.ask("list")
    daemon.stop()

    (tmp_path / "matlunch.token").write_text(TOKEN + "\n")
    with daemon.start().connect() as stranger, daemon.connect() as friend:
        assert stranger.refusal("list")["code"] == "unauthorized"
        friend.ask("auth", token=TOKEN)
        friend.ask("list")
    daemon.stop()

    (tmp_path / "matlunch.token").write_text("")
    assert "must hold one line" in daemon.refusal_to_start()


def test_ready_is_said_once_it_listens_and_stopping_at_the_signal(make_daemon, manager):
    daemon = make_daemon(env={"NOTIFY_SOCKET": manager.getsockname()})
    daemon.launch()
    assert manager.recv(256) == b"READY=1"
    with Connection(int(re.search(r"listening on \S+:(\d+)", daemon.log)[1])) as wire:
        wire.ask("list")
    daemon.stop()
    assert unheard(manager) == [b"STOPPING=1"]


def test_a_failed_start_is_never_ready(make_daemon, manager):
    env = {"NOTIFY_SOCKET": manager.getsockname()}
    make_daemon("--state-dir", "/dev/null/x", env=env).refusal_to_start()
    assert unheard(manager) == []


def test_the_watchdog_is_fed_again_and_again(launch, listener, manager):
    daemon = launch(HAND_OVER, inherited=listener, NOTIFY_SOCKET=manager.getsockname(),
                    WATCHDOG_USEC="150000")
    assert [manager.recv(256) for _ in range(5)] == [b"READY=1"] + [b"WATCHDOG=1"] * 4
    daemon.process.terminate()
    while manager.recv(256) != b"STOPPING=1":
        pass
    assert daemon.process.wait(30) == 0, daemon.log


def test_a_stop_answers_what_was_accepted_and_stores_it(launch, listener, rng):
    port = listener.getsockname()[1]
    daemon = launch(HAND_OVER, inherited=listener)
    trial = binary_request("update", "x", rng.normal(size=200), session="s", want=["density"],
                           binary=True)
    with Connection(port) as wire:
        wire.ask("open", session="s", learner="hedge", n=200)
        # One small write, so that the first reply shows all of them to have been read.
        wire.send(b'{"op":"ping"}\n' + trial * 5)
        wire.receive()
        daemon.process.send_signal(signal.SIGTERM)
        replies = [wire.receive() for _ in range(5)]
        assert [reply["t"] for reply in replies] == [1, 2, 3, 4, 5]
        assert wire.is_closed_by_peer()
    assert daemon.process.wait(60) == 0, daemon.log

    daemon = launch(HAND_OVER, inherited=listener)
    with Connection(port) as wire:
        assert wire.ask("stats", session="s")["total_loss"] == replies[-1]["total_loss"]
    daemon.stop()


@pytest.mark.parametrize("is_journal, starts", [
    (True, {"<6>version", "<4>warning:", "<3>error:"}), (False, {"matlunchd:"})])
def test_priorities_are_written_to_the_journal_alone(make_daemon, tmp_path, is_journal, starts):
    token = tmp_path / "token"
    token.write_text("short")
    token.chmod(0o644)
    daemon = make_daemon("--token-file", token)
    (daemon.folder / "log").touch()
    journal = (daemon.folder / "log" if is_journal else token).stat()
    daemon.env["JOURNAL_STREAM"] = f"{journal.st_dev}:{journal.st_ino}"
    assert {line.split()[0] for line in daemon.refusal_to_start().splitlines()} == starts


def setting(name):
    return re.findall(f"^{name}=(.*)", UNIT, re.MULTILINE)


def allowed_system_calls():
    listing = subprocess.run(["systemd-analyze", "syscall-filter"], capture_output=True, text=True,
                             check=True).stdout
    blocks = (re.sub("#.*", "", block).split() for block in listing.split("\n\n"))
    groups = {block[0]: block[1:] for block in blocks if block}

    def expand(names):
        return {call for name in names
                for call in (expand(groups[name]) if name.startswith("@") else [name])}

    allowed = set()
    for line in setting("SystemCallFilter"):
        calls = expand(line.lstrip("~").split())
        allowed = allowed - calls if line.startswith("~") else allowed | calls
    return allowed


@pytest.mark.plain
def test_the_sandbox_allows_all_that_a_real_workload_asks_for(make_daemon, manager, tmp_path, rng):
    """The cluster's tests run this again, on libpq."""
    trace = tmp_path / "trace"
    daemon = make_daemon("--http-port", 0, wrapper=["strace", "-D", "-f", "-o", trace], env={
        "NOTIFY_SOCKET": manager.getsockname(),
        **dict(pair.split("=") for pair in setting("Environment"))})
    with daemon.start().connect() as wire:
        for learner in ("kt", "hedge", "pca"):
            wire.ask("open", session=learner, learner=learner, n=200)
            for row in rng.normal(size=(3, 200)):
                wire.ask("update", session=learner, x=row, want=["eigenvalues"])
        snapshot = wire.ask("export", session="pca")["bytes"]
        wire.ask("import", session="copy", attachment=snapshot)
        wire.ask("delete", session="pca")
    assert Web(daemon).metrics() and Web(daemon).picture_at("kt", 3)
    daemon.stop()
    last_line = rf"(?m)^{daemon.process.pid} +\+\+\+ exited"
    text = wait_for(lambda: re.search(last_line, trace.read_text()), "the whole trace").string

    used = set(re.findall(r"(?m)^\d+ +(\w+)\(", text))
    assert "accept4" in used and (used & {"fsync", "fdatasync"} or "--store" in daemon.flags)
    # SQLite sets the owner of its files only when it runs as root, which the service never does.
    assert used - allowed_system_calls() <= ({"fchown"} if os.geteuid() == 0 else set())
    families = set(re.findall(r"socket(?:pair)?\((\w+)", text))
    assert families <= set(setting("RestrictAddressFamilies")[0].split())
    assert "PROT_WRITE|PROT_EXEC" not in text and not re.search(r"mprotect\(.*PROT_EXEC", text)
