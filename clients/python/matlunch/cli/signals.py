"""SIGTERM ends a command as Ctrl-C does, so that neither loses results."""
from __future__ import annotations

import signal
from typing import Callable, NoReturn


class Terminated(KeyboardInterrupt):
    pass


def interrupt(number: int, _frame: object = None) -> NoReturn:
    raise Terminated if number == signal.SIGTERM else KeyboardInterrupt


def on_stop(handler: Callable[[int, object], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as a script's background job has it
            signal.signal(number, handler)


def die_if_terminated(error: BaseException) -> None:
    """A supervisor takes death by its own signal for a clean stop, and a status for a failure."""
    if isinstance(error, Terminated):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
