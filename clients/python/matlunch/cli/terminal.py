"""Exit statuses, and text that is safe to print."""
from __future__ import annotations

import contextlib
import enum
import itertools
import sys
from typing import Any, Iterable, Sequence, TextIO

Pairs = list[tuple[str, Any]]  # the lines of a summary


class Status(enum.IntEnum):
    REFUSED = 1
    USAGE = 2
    FILE = 3
    UNAVAILABLE = 4
    CONFLICT = 5
    NOT_FOUND = 6
    UNAUTHORIZED = 7
    ALARM = 8
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class Failure(Exception):
    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


def printable(text: str) -> str:
    """Spells out control characters, so that a name or a cell cannot command the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may have closed
        print("matlunch:", printable(message), file=sys.stderr)


def some(items: Iterable[str], limit: int = 8) -> str:
    shown = list(itertools.islice(items, limit + 1))
    return ", ".join(shown[:limit] + ["..."] * (len(shown) > limit))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def show(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}" if 10 <= abs(value) < 1e9 else f"{value:.5g}"
    if isinstance(value, list):
        return some(map(show, value), 12) or "none"
    return "none" if value is None else printable(str(value))


def print_pairs(pairs: Sequence[tuple[str, Any]], file: TextIO) -> None:
    width = max(len(label) for label, _ in pairs)
    for label, value in pairs:
        print(f"{label:{width}}  {show(value)}", file=file)


def totals(reply: dict[str, Any]) -> Pairs:
    return [("trials", reply["t"]), ("loss", reply["total_loss"]),
            ("best loss", reply["best_loss"]), ("regret", reply["regret"]),
            ("bound", reply["bound"])]
