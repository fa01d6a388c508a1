"""A daemon of this process's own."""
from __future__ import annotations

import os
import sys
import time
import weakref
from typing import TYPE_CHECKING

from .client import Client
from .wire import Error

if TYPE_CHECKING:
    import subprocess

PROGRAM = "matlunchd"
START_SECONDS = 60
STOP_SECONDS = 30
# What systemd tells this process, which the daemon would take as meant for itself.
NOT_INHERITED = ("LISTEN_", "NOTIFY_SOCKET", "WATCHDOG_", "CREDENTIALS_DIRECTORY")


def local(state_dir: str | os.PathLike[str] | None = None, *, timeout: float = 300.0,
          retry: float = 5.0) -> Client:
    """Starts a private daemon, and returns its Client.

    Only this user can reach it. It stops when the client is closed, when neither the client nor
    any of its sessions is left, or when this process ends in any way. It keeps its sessions in
    `state_dir`, and without one stores nothing. `timeout` and `retry` are as for Client.
    """
    return PrivateClient(state_dir, timeout, retry)


class PrivateClient(Client):
    def __init__(self, state_dir: str | os.PathLike[str] | None, timeout: float,
                 retry: float) -> None:
        daemon = Daemon(state_dir)
        self._stop = daemon.stop
        super().__init__(socket=daemon.socket, timeout=timeout, retry=retry)
        self._reach(self._endpoint._replace(token=None, daemon=daemon), retry)

    def close(self, wait: bool = True) -> None:
        """Stops the daemon, after waiting for trials in flight."""
        try:
            super().close(wait)
        finally:
            self._stop()


class Daemon:
    """Listens in a folder that only its user may enter."""

    def __init__(self, state_dir: str | os.PathLike[str] | None) -> None:
        import subprocess
        import tempfile

        program = find_program()
        # A socket's path may have 107 bytes at most.
        folder = tempfile.mkdtemp(prefix="matlunch-", dir=None if len(
            os.fsencode(tempfile.gettempdir())) < 80 else "/tmp")
        self.socket = os.path.join(folder, "socket")
        store = "--ephemeral" if state_dir is None else f"--state-dir={os.fspath(state_dir)}"
        environment = {name: value for name, value in os.environ.items()
                       if not name.startswith(NOT_INHERITED)}
        with tempfile.TemporaryFile() as log:
            try:
                # In a session of its own, so that Ctrl-C leaves it to answer what is in flight.
                process = subprocess.Popen(
                    [program, f"--socket={self.socket}", f"--parent={os.getpid()}", store],
                    stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
                    env={**environment, "OPENBLAS_NUM_THREADS": "1"})
            except OSError as error:
                os.rmdir(folder)
                raise Error("connection", f"cannot run {program}: {error.strerror}") from None
            self.stop = weakref.finalize(self, _stop, process, folder, os.getpid())
            if not self._comes_up(process):
                self.stop()
                log.seek(0)
                said = " ".join(log.read().decode(errors="replace").splitlines()[-3:])
                raise Error("connection", f"{program} did not start: {said}")

    def _comes_up(self, process: subprocess.Popen[bytes]) -> bool:
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            try:
                with Client(socket=self.socket) as client:
                    client.ping()
                return True
            except Error:
                time.sleep(0.003)
        return False


def find_program() -> str:
    """Beside the running command, or the zip file that this was imported from, or on PATH."""
    import shutil

    beside = [getattr(globals()["__loader__"], "archive", None)]
    if sys.argv and os.path.basename(sys.argv[0]) == "matlunch":
        beside.insert(0, sys.argv[0])
    folders = [os.path.dirname(each) for path in beside if path
               for each in (os.path.abspath(path), os.path.realpath(path))]
    program = shutil.which(PROGRAM, path=os.pathsep.join([*folders, *os.get_exec_path()]))
    if program is None:
        raise Error("connection", f"cannot find {PROGRAM}, which pip does not install. In a "
                    "checkout of matlunch, run `make` and put its build/ on PATH, or install it "
                    "with `sudo make install`")
    return program


def _stop(process: subprocess.Popen[bytes], folder: str, parent: int) -> None:
    import shutil
    import subprocess

    if os.getpid() != parent:  # a forked child only borrows the daemon
        return
    process.terminate()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    shutil.rmtree(folder, ignore_errors=True)
