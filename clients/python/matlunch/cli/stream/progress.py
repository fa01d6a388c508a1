"""Counts a run's rows, and shows a line of progress on a terminal."""
from __future__ import annotations

import contextlib
import math
import os
import time

from .job import Job
from .player import Answer

REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self, job: Job, visible: bool) -> None:
        self.rows = self.lost = 0
        self.line = 0  # of the last row answered
        self._job, self._visible = job, visible
        self._start, self._drawn = time.monotonic(), -math.inf

    def add(self, answer: Answer) -> None:
        self.rows += (rows := len(answer.lines) - len(answer.skipped))
        if "lost" in answer.reply:
            self.lost += rows
        self.line = answer.lines[-1]
        if self._visible and time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._drawn = time.monotonic()
            fraction = self._job.table.file.fraction_read()
            done = "" if fraction is None else f"{fraction:4.0%}  "
            self._draw(f"{done}{self.rows:,} rows  {self.rate()}  {self._job.status(answer)}")

    def clear(self) -> None:
        if self._visible:
            self._draw("")

    def rate(self) -> str:
        rate = self.rows / (time.monotonic() - self._start)
        return f"{rate:,.{0 if rate > 10 else 2}f} rows/s"

    def _draw(self, text: str) -> None:
        with contextlib.suppress(OSError):  # the terminal may have closed
            os.write(2, f"\r{text}\x1b[K".encode())
