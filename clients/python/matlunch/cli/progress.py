"""What a run shows: a line of progress on a terminal, and a summary."""
from __future__ import annotations

import math
import sys
import time
from typing import Any

from .. import Reply
from .source import Input
from .terminal import show

REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self, file: Input, visible: bool) -> None:
        self.rows = self.lost = 0
        self._file, self._visible = file, visible
        self._losses, self._loss_sum = 0, 0.0
        self._start, self._drawn = time.monotonic(), -math.inf

    def add(self, reply: Reply) -> None:
        self.rows += 1
        self.lost += "lost" in reply
        if (loss := reply.get("loss")) is not None:
            self._losses += 1
            self._loss_sum += loss
        if self._visible and time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._drawn = time.monotonic()
            fraction = self._file.fraction_read()
            done = "" if fraction is None else f"{fraction:4.0%}  "
            print(f"\r{done}{self.rows:,} rows  {self._rate()}  regret {show(reply.regret)}\x1b[K",
                  end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._visible:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def summary(self) -> list[tuple[str, Any]]:
        mean = self._loss_sum / self._losses if self._losses else None
        return [("mean loss", mean), ("rate", self._rate())]

    def _rate(self) -> str:
        rate = self.rows / (time.monotonic() - self._start)
        return f"{rate:,.{0 if rate > 10 else 2}f} rows/s"
