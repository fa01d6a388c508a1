"""Runs a command, and turns every ordinary failure into a message and an exit status."""
from __future__ import annotations

import gc
import io
import os
import sys
from typing import NoReturn

from .. import Error
from . import options, signals
from .command import connect
from .terminal import Failure, Status, say

STATUS_OF_CODE = {
    "connection": Status.UNAVAILABLE, "storage": Status.UNAVAILABLE,
    "overloaded": Status.UNAVAILABLE, "conflict": Status.CONFLICT,
    "not_found": Status.NOT_FOUND, "unauthorized": Status.UNAUTHORIZED,
}


def explain(error: BaseException) -> int:
    """Prints what went wrong and returns the exit status. A bug is raised again."""
    if isinstance(error, Failure):
        say(str(error))
        return error.status
    if isinstance(error, Error):
        say(error.message)
        if error.code == "unauthorized" and "user" not in error.message:  # or it says what to do
            say("give the daemon's token with --token-file or MATLUNCH_TOKEN")
        elif error.code == "connection":
            say("check that matlunchd is running, and --host, --port, --socket and --tls")
        return STATUS_OF_CODE.get(error.code, Status.REFUSED)
    if isinstance(error, KeyboardInterrupt):
        say("interrupted")
        return Status.INTERRUPTED
    if isinstance(error, BrokenPipeError):
        return Status.CLOSED_PIPE
    if isinstance(error, OSError):
        say(f"{error.filename or 'cannot write'}: {error.strerror or error}")
        return Status.FILE
    if isinstance(error, ModuleNotFoundError):
        say(f"this needs the Python package {error.name}; install it with apt or pip")
        return Status.USAGE
    raise error


def prepare_streams() -> None:
    """A closed one is filled, in order, or its number would go to the next socket or file."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def run() -> NoReturn:
    gc.freeze()  # the modules, which no collection need visit, not even the one at exit
    gc.set_threshold(50_000)  # above the lists in a chunk of rows, which hold no cycles
    prepare_streams()
    signals.on_stop(signals.interrupt)
    try:
        flags = options.parse(sys.argv[1:])
        flags.run(connect(flags) if "port" in flags else None, flags)
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        status = explain(error)
        for note in getattr(error, "__notes__", []):
            say(note)
        try:
            sys.stdout.flush()
        except OSError:  # or Python would report it again on its way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        signals.die_if_signalled(error)
        sys.exit(status)
    sys.exit(0)
