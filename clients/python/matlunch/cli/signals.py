"""SIGTERM and SIGHUP end a command as Ctrl-C does, so that none of them loses results."""
from __future__ import annotations

import contextlib
import os
import signal
import time
from typing import Callable, Iterator, NoReturn

ECHO_SECONDS = 0.1  # `timeout` signals the command, and then its whole group
WAITING = b"matlunch: waiting for the answers to the rows already sent; Ctrl-C stops without them\n"


class Stopped(KeyboardInterrupt):
    """`is_orderly` says that every request had been answered."""

    def __init__(self, number: int, is_orderly: bool = False) -> None:
        super().__init__()
        self.number, self.is_orderly = number, is_orderly


def interrupt(number: int, _frame: object = None) -> NoReturn:
    raise Stopped(number)


def on_stop(handler: Callable[[int, object], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup, or in a background job
            signal.signal(number, handler)


@contextlib.contextmanager
def deferred(wind_down: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `wind_down`, and is raised when the block ends. A second, at once."""
    first, when = 0, 0.0

    def handle(number: int, _frame: object) -> None:
        nonlocal first, when
        if not first:
            first, when = number, time.monotonic()
            with contextlib.suppress(OSError):  # not by print, which it may have interrupted
                os.write(2, b"\r\x1b[K" * os.isatty(2) + WAITING)
            wind_down()
        # A terminal that closes sends SIGHUP twice: from the shell, and from the kernel.
        elif number != signal.SIGHUP and time.monotonic() - when > ECHO_SECONDS:
            interrupt(number)

    on_stop(handle)
    try:
        yield
    finally:
        if not first:
            on_stop(interrupt)
    if first:
        raise Stopped(first, is_orderly=True)


def die_if_signalled(error: BaseException) -> None:
    """A supervisor takes death by its own signal for a clean stop, and a status for a failure."""
    if isinstance(error, Stopped) and error.number != signal.SIGINT:
        signal.signal(error.number, signal.SIG_DFL)
        signal.raise_signal(error.number)
