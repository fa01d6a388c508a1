"""Starting the daemon, and the mistakes that people make in doing so."""
import os
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.daemon import BUILD, wait_for
from support.wire import Connection


def run(*flags):
    return subprocess.run([BUILD / "matlunchd", *flags], capture_output=True, text=True, timeout=30)


@pytest.fixture
def socket_path():
    """Short, as a socket's path must be."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / "socket"


def test_help_and_version(wire):
    assert "--max-dimension" in run("--help").stdout
    assert run("--version").stdout == f"matlunchd {wire.ask('ping')['version']}\n"


@pytest.mark.parametrize("flags, words", [
    (["--port", "70000"], "from 0 to 65535"),
    (["--port", "80x"], "not '80x'"),
    (["--threads", "0"], "--threads"),
    (["--max-dimension", "-5"], "--max-dimension"),
    (["--max-memory", "512"], "such as 512M"),
    (["--max-memory", "4 gigs"], "such as 512M"),
    (["--timeout", "nan"], "--timeout"),
    (["--ephemeral", "--state-dir", "x"], "cannot go with"),
    (["--state-dir", ""], "empty"),
    (["--state-dir", "/dev/null/x"], "choose a writable one"),
    (["--socket", "x" * 200], "shorter"),
    (["--socket", "/dev/null/missing/socket"], "another --socket"),
    (["--host", ""], "such as 127.0.0.1"),
    (["--token-file", "/dev/null/token"], "cannot read the token file /dev/null/token"),
    (["--token-file", "/dev/null/a\nb"], "/dev/null/a b"),
    (["--group", "no such"], "no group 'no such'"),
    (["--prot", "1"], "--help"),
    (["7070"], "--help"),
])
def test_a_mistake_says_what_to_do(make_daemon, flags, words):
    assert words in make_daemon(*flags).refusal_to_start()


def test_no_name_can_break_a_line_of_the_log(make_daemon):
    name = "é\u2028b\u2029c\x85d\x9be\u202ef\x1bg\rh\udcff漢"
    daemon = make_daemon("--token-file", f"/dev/null/{name}")
    assert "/dev/null/é b c d e f g h 漢: " in daemon.refusal_to_start()


def test_it_stops_when_its_parent_is_killed(make_daemon, socket_path):
    shell = make_daemon("--socket", socket_path,
                        wrapper=["sh", "-c", '"$0" "$@" --parent $$ & wait']).start()
    with shell.connect() as wire:
        wire.ask("ping")
        shell.kill()
        assert wire.is_closed_by_peer()
    wait_for(lambda: not socket_path.parent.exists(), "the socket's folder to go")
    assert not (shell.state_dir / "sessions.db-wal").exists()


def test_it_stops_at_once_if_its_parent_has_gone_already(make_daemon):
    daemon = make_daemon("--parent", os.getppid())
    daemon.launch()
    assert daemon.process.wait(30) == 0


def test_a_busy_port_says_what_to_do(daemon, make_daemon):
    log = make_daemon("--port", daemon.port).refusal_to_start()
    assert f"127.0.0.1:{daemon.port}" in log and "--port" in log


def test_sizes_are_powers_of_1024(start_daemon):
    for size in ("1.5G", "1536MiB", "1536mb"):
        assert "at most 1536 MiB" in start_daemon("--ephemeral", "--max-memory", size).log


def test_max_dimension_limits_new_sessions_only(daemon):
    with daemon.connect() as wire:
        wire.ask("open", session="old", learner="kt", n=9)
        snapshot = wire.ask("export", session="old")["bytes"]
    daemon.stop(signal.SIGINT)
    daemon.flags += ["--max-dimension", "8"]
    with daemon.start().connect() as wire:
        assert wire.ask("update", session="old", outcome=8)["t"] == 1
        assert wire.refusal("open", session="new", learner="kt", n=9)["code"] == "too_large"
        assert wire.refusal("import", session="new", attachment=snapshot)["code"] == "too_large"
        assert wire.ask("open", session="new", learner="kt", n=9, space="classical")["created"]


def test_the_state_directory_follows_the_environment(start_daemon, tmp_path):
    start_daemon(env={"XDG_STATE_HOME": "", "HOME": str(tmp_path / "home")})
    start_daemon(wrapper=["env", f"STATE_DIRECTORY={tmp_path / 'unit'}"])
    for folder in (tmp_path / "home/.local/state/matlunch", tmp_path / "unit"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
    assert not start_daemon("--ephemeral").state_dir.exists()


def test_a_unix_socket_is_private_and_survives_a_kill(start_daemon, make_daemon, socket_path):
    daemon = start_daemon("--socket", socket_path)
    assert stat.S_IMODE(socket_path.stat().st_mode) == 0o600
    assert "already in use" in make_daemon("--socket", socket_path).refusal_to_start()
    daemon.kill()
    daemon.start()
    with Connection(socket_path) as wire:
        wire.ask("ping")
    daemon.stop()
    assert not socket_path.exists()


def test_a_unix_socket_never_replaces_a_file(make_daemon, socket_path):
    socket_path.write_text("precious")
    make_daemon("--socket", socket_path).refusal_to_start()
    assert socket_path.read_text() == "precious"


def test_a_unix_socket_alone_opens_no_port(socket_path):
    with subprocess.Popen([BUILD / "matlunchd", "--ephemeral", "--socket", socket_path],
                          stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(socket_path.exists, "the socket")
        finally:
            process.terminate()
        assert process.stderr.read().count("listening on") == 1
    assert process.returncode == 0


@pytest.mark.parametrize("closing", ["<&-", "<&- >&- 2>&-"])
def test_standard_streams_may_be_closed(make_daemon, socket_path, closing):
    daemon = make_daemon("--socket", socket_path, wrapper=["sh", "-c", f'exec "$0" "$@" {closing}'])
    daemon.launch()
    wait_for(socket_path.exists, "the socket")
    daemon.stop()
