"""What a run shows: a line of progress on a terminal, and a summary."""
from __future__ import annotations

import math
import sys
import time
from typing import Any

from .. import Reply
from .source import Input
from .terminal import show, some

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

    def summary(self, config: dict[str, Any]) -> list[tuple[str, Any]]:
        pairs: list[tuple[str, Any]] = []
        if self._losses:
            mean = self._loss_sum / self._losses
            pairs = [("rms error", math.sqrt(mean)) if config["learner"] == "eg" else
                     ("mean loss", mean)]
        return pairs + [("rate", self._rate())]

    def _rate(self) -> str:
        rate = self.rows / (time.monotonic() - self._start)
        return f"{rate:,.{0 if rate > 10 else 2}f} rows/s"


def largest_entries(vector: Any, features: list[str] | None) -> str:
    order = range(len(vector)) if len(vector) <= 8 else (-abs(vector)).argsort()
    return some(f"{features[index] if features else f'#{index + 1}'} "
                f"{vector[index].round(3) + 0:.3f}" for index in order)  # + 0 turns -0 into 0


def described(reply: Reply, features: list[str] | None) -> list[tuple[str, Any]]:
    """The prediction in brief."""
    pairs: list[tuple[str, Any]] = []
    for field, values in reply.items():
        if field in ("eigenvalues", "variances"):
            pairs.append((field, values.tolist()))
        elif field == "choice":
            pairs.append((field, features[values] if features else f"#{values + 1}"))
        elif getattr(values, "ndim", 0) == 1:
            pairs.append((field, largest_entries(values, features)))
        elif hasattr(values, "ndim"):
            label = "component" if field == "components" else f"{field} row"
            pairs += [(f"{label} {index}", largest_entries(vector, features))
                      for index, vector in enumerate(values[:12], 1)]
    return pairs
