"""A private daemon is its user's alone, and lives exactly as long as it is needed."""
import gc
import os
import pathlib
import signal
import socket
import struct
import subprocess
import sys
import threading

import matlunch
import pytest
from support.daemon import BUILD, wait_for
from test_python_client import ROWS, refused


@pytest.fixture(autouse=True)
def temporary(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setenv("PATH", str(BUILD))
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


def socket_of(client):
    return pathlib.Path(repr(client).removeprefix("<Client of ").removesuffix(">"))


def process_at(path):
    with socket.socket(socket.AF_UNIX) as probe:
        probe.connect(str(path))
        return struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def is_running(process):
    try:
        return pathlib.Path(f"/proc/{process}/stat").read_text().split(") ")[1][0] != "Z"
    except OSError:
        return False


def test_it_is_private_and_leaves_nothing(temporary):
    with matlunch.local() as client:
        assert client.open("s", "kt", n=4).learn(ROWS).t == len(ROWS)
        path = socket_of(client)
        process = process_at(path)
        assert path.parent.stat().st_mode & 0o777 == 0o700
    assert not is_running(process) and not path.parent.exists() and not any(temporary.iterdir())


def test_a_folder_keeps_its_sessions_for_one_daemon_at_a_time(tmp_path):
    with matlunch.local(tmp_path) as client:
        client.open("s", "kt", n=4).learn(ROWS)
        assert str(tmp_path) in refused("connection", matlunch.local, tmp_path).message
    with matlunch.local(tmp_path) as client:
        assert client.open("s").t == len(ROWS)


def test_it_outlives_its_thread_its_client_and_a_forked_child():
    made = []
    thread = threading.Thread(target=lambda: made.append(matlunch.local()))
    thread.start()
    thread.join()
    process, session = process_at(socket_of(made[0])), made[0].open("s", "kt", n=4)
    if not (child := os.fork()):
        made[0].close()
        os._exit(0)
    os.waitpid(child, 0)
    made.clear()
    gc.collect()
    assert session.update(ROWS[0]).t == 1
    del session
    gc.collect()
    assert not is_running(process)


def test_it_is_found_beside_the_zip_file_and_ends_with_a_killed_parent(temporary):
    program = "import matlunch; client = matlunch.local(); print(client, flush=True); input()"
    environment = {**os.environ, "PATH": "", "PYTHONPATH": f"{BUILD}/matlunch",
                   "TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        process = process_at(parent.stdout.readline().split()[-1].rstrip(">"))
        parent.send_signal(signal.SIGKILL)
    wait_for(lambda: not is_running(process), "the daemon to end")


def test_a_missing_daemon_says_how_to_get_it(monkeypatch, temporary):
    monkeypatch.setenv("PATH", str(temporary))
    assert "make install" in refused("connection", matlunch.local).message
