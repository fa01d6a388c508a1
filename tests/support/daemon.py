"""A matlunchd of one's own, on loopback and in a scratch folder."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from support.wire import Connection

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MATLUNCH_BUILD", ROOT / "build"))


def wait_for(condition, what, seconds=30):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


class Daemon:
    """Runs with default settings but for the flags given. A restart keeps its port and state."""

    def __init__(self, folder, *flags, env=None, wrapper=(), program=BUILD / "matlunchd"):
        self.program = program
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.state_dir = self.folder / "matlunch"
        self.flags = [str(flag) for flag in flags]
        self.wrapper = [str(word) for word in wrapper]
        self.env = {**os.environ, "XDG_STATE_HOME": str(self.folder), **(env or {})}
        self.env.pop("STATE_DIRECTORY", None)
        self.port = 0
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        """What it has written since it last started."""
        return (self.folder / "log").read_text(errors="replace")

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def launch(self):
        command = [*self.wrapper, self.program, "--port", str(self.port), *self.flags]
        with open(self.folder / "log", "wb") as log:
            self.process = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL,
                                            stderr=log)

    def start(self):
        self.launch()
        return self.wait_until_listening()

    def wait_until_listening(self):
        def listening():
            assert self.is_running, self.log
            return re.search(r"listening on \S+:(\d+)\n", self.log)
        self.port = int(wait_for(listening, "the daemon to listen")[1])
        return self

    def refusal_to_start(self):
        """The log of a daemon that must not start."""
        self.launch()
        assert self.process.wait(30) in (1, 2), self.log
        return self.log

    def kill(self):
        if self.is_running:
            self.process.kill()
            self.process.wait()

    def stop(self, number=signal.SIGTERM):
        """Stops it cleanly. Under a sanitizer, any report makes this fail."""
        self.process.send_signal(number)
        assert self.process.wait(60) == 0, self.log

    def connect(self):
        return Connection(self.port)

    def memory_mib(self, measure="VmRSS"):
        """Its resident memory; "VmHWM" gives the peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{measure}:\s+(\d+)", status)[1]) / 1024
